//! Walks through a day's loop on the phone, and counts what the user has to do.
//!
//! To read each message as a lock screen would show it, run `cargo test effort -- --nocapture`.

use crate::support::bot::{Bot, Message, USER};
use crate::support::*;
use crate::telegram::daemon;

const MOST_CHARACTERS: usize = 12;
const MOST_TAPS: usize = 18;
const MOST_TOPIC_CHANGES: usize = 3;

/// A user who can only write and press in the topic that is on the screen.
struct Phone<'a> {
    bot: &'a Bot,
    thread: Option<i64>,
    /// The typed characters of commands. Prompts do not count.
    characters: usize,
    taps: usize,
    topic_changes: usize,
}

impl Phone<'_> {
    fn go_to(&mut self, thread: Option<i64>) {
        self.topic_changes += usize::from(thread != self.thread);
        self.thread = thread;
    }

    fn write(&self, text: &str) {
        match self.thread {
            Some(thread) => self.bot.write_in(USER, thread, text),
            None => self.bot.write(text),
        };
    }

    fn type_command(&mut self, command: &str, prompt: &str) {
        self.characters += command.len();
        self.write(&format!("{command}{prompt}"));
    }

    /// Opens the bot's menu, and taps a command.
    fn choose_from_menu(&mut self, name: &str) {
        let menu = &self.bot.calls("setMyCommands")[0]["commands"];
        assert!(menu.as_array().unwrap()[..5].iter().any(|it| it["command"] == name));
        self.taps += 2;
        self.write(&format!("/{name}"));
    }

    /// Waits for a message, and opens its topic.
    #[track_caller]
    fn read(&mut self, text: &str) -> Message {
        let message = self.bot.wait(text);
        self.go_to(message.thread);
        message
    }

    #[track_caller]
    fn press(&mut self, message: &Message, label: &str) {
        self.go_to(message.thread);
        self.taps += 1;
        let button = message.button(label);
        let button = button.unwrap_or_else(|| panic!("no {label} in {message:?}"));
        self.bot.press_as(USER, message, button);
    }

    #[track_caller]
    fn press_at(&mut self, text: &str, label: &str) -> Message {
        let is_it = |message: &Message| message.text.contains(text) && message.button(label).is_some();
        let message = self.bot.wait_that(&format!("{label} under {text}"), is_it);
        self.press(&message, label);
        message
    }

    fn reply(&mut self, to: &Message, text: &str) {
        self.taps += 1;
        self.bot.reply(to, text);
    }
}

fn walk(bot: &Bot, first_topic: Option<i64>) {
    let sandbox = daemon(bot);
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.commit_all(FLOATY);
    let mut phone = Phone {
        bot,
        thread: None,
        characters: 0,
        taps: 0,
        topic_changes: 0,
    };
    phone.go_to(first_topic);

    phone.choose_from_menu("project");
    phone.press_at("Usage: /project", "floaty.dev");
    let switched = phone.read("Switched to");
    phone.write("echo The form is in login.js");
    phone
        .bot
        .wait_that("the first answer", |it| it.is_loud && it.text.contains("login.js"));

    phone.press(&switched, "New conversation");
    let is_second = |message: &Message| message.id > switched.id && message.text.contains("New conversation in");
    let opened = bot.wait_that("the second conversation", is_second);
    if first_topic.is_some() {
        let is_in_its_topic = |message: &Message| message.id > opened.id && message.thread != opened.thread;
        phone.go_to(bot.wait_that("its topic", is_in_its_topic).thread);
    }
    phone.write("run make && run deploy");
    phone.press_at("$ make", "Allow once");
    let second = bot.wait_that("the next approval", |it| {
        it.text.contains("$ deploy") && !it.buttons.is_empty()
    });
    phone.reply(&second, "wait gate");
    phone.read("waiting at gate");
    phone.write("write login.js fixed && echo I fixed the form");
    phone.press_at("Queued behind", "Steer");

    let end = phone.press_at("1 file changed", "Diff");
    phone.read("+fixed");
    phone.press(&end, "Undo");
    phone.press_at("Undo this turn?", "Undo");
    phone.read("Undid");

    phone.type_command("/task ", "write NEWS.md news && echo I wrote the news");
    phone.press_at("May tasks edit", "Let tasks edit");
    phone.press_at("<I wrote the news>", "Land");
    phone.press_at("Commit these changes first?", "Commit");
    phone.press_at("Land this branch?", "Land");
    phone.read("Landed 1 commit");
    phone.choose_from_menu("overview");
    phone.read("floaty.dev (main) ·");

    assert_eq!(sandbox.read("repos/floaty.dev/NEWS.md"), "news\n");
    assert_eq!(sandbox.git(FLOATY, &["status", "--short"]), "");
    let messages = bot.state().messages.clone();
    for Message {
        text,
        is_loud,
        thread,
        buttons,
        ..
    } in &messages
    {
        let labels: Vec<_> = buttons.iter().map(|(label, _)| label).collect();
        println!(
            "{} {thread:?} {text:?} {labels:?}",
            if *is_loud { "LOUD " } else { "quiet" }
        );
    }
    assert!(messages.iter().all(|message| !message.text.contains("needs you")));
    let counts = (phone.characters, phone.taps, phone.topic_changes);
    println!("characters, taps and changes of topic: {counts:?}");
    assert!(
        phone.characters <= MOST_CHARACTERS && phone.taps <= MOST_TAPS && phone.topic_changes <= MOST_TOPIC_CHANGES,
        "{counts:?}"
    );
}

#[test]
fn the_loop_is_quick_without_topics() {
    walk(&Bot::start(), None);
}

#[test]
fn the_loop_is_quick_with_topics() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    // Telegram makes a topic when the user writes outside all topics.
    bot.state().topics.insert((USER, 5), "New topic".to_owned());
    walk(&bot, Some(5));
}
