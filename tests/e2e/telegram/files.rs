//! `/file`, the buttons for a turn's images, and the diff's list of files.

use super::*;

/// Returns the start of a PNG file, which is all that tells its size.
fn png(width: u32, height: u32) -> Vec<u8> {
    [PNG, b"\0\0\0\rIHDR", &width.to_be_bytes(), &height.to_be_bytes()].concat()
}

#[track_caller]
fn wait_for_file(bot: &Bot, path: &str) -> Message {
    bot.wait_that(path, |message| message.file.is_some() && message.text.ends_with(path))
}

#[test]
fn an_image_goes_as_a_photo_unless_telegram_would_refuse_it() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/start/my shot.png", png(100, 50));
    sandbox.write("repos/start/page.png", png(100, 9000));
    sandbox.write("repos/start/broken.png", png(10, 10));
    bot.write("/mirror off").wait("Mirror is off");
    assert!(wait_for_file(bot.write("/file “My shot.png”"), "my shot.png").is_photo);
    bot.write("/file").press("page.png");
    assert!(!wait_for_file(&bot, "page.png").is_photo);
    assert_eq!(bot.calls("sendPhoto").len(), 1);

    let refusal = Fault::Refuse(400, "Bad Request: IMAGE_PROCESS_FAILED");
    bot.state().faults.push(("sendPhoto", refusal));
    assert!(!wait_for_file(bot.write("/file broken.png"), "broken.png").is_photo);
    bot.state().faults.push(("sendDocument", refusal));
    bot.write("/file CLAUDE.md").wait("Could not send CLAUDE.md");
    let copies = sandbox.path(".local/state/friday/outgoing");
    wait_until("the copies to be deleted", || copies.read_dir().unwrap().count() == 0);
}

#[test]
fn a_script_is_told_why_a_file_is_not_sent() {
    let without_bot = Sandbox::new();
    without_bot
        .run(START, &["send", "/file CLAUDE.md"])
        .fails_with("friday telegram setup");

    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/start/.gitignore", ".env\n");
    sandbox.commit_all(START);
    sandbox.write("repos/start/.env", "KEY=1");
    sandbox.write("repos/start/empty", "");
    sandbox.write("outside", "private");
    let huge = std::fs::File::create(sandbox.path("repos/start/huge")).unwrap();
    huge.set_len((50 << 20) + 1).unwrap();
    let made = sandbox.program_in("mkfifo", START).arg("pipe").status();
    assert!(made.unwrap().success());
    for (path, reason) in [
        ("~/outside", "outside the project"),
        ("missing", "does not exist"),
        ("empty", "is empty"),
        ("huge", "too large to send (50.1 MB)"),
        ("pipe", "not a regular file"),
        (".env", "add --yes"),
        (".git/config", "add --yes"),
    ] {
        sandbox
            .run(START, &["send", &format!("/file {path}")])
            .fails_with(reason);
    }
    assert!(sandbox.agree(START, "/file .env").contains("to your phone"));
    assert_eq!(wait_for_file(&bot, ".env").file.unwrap(), "KEY=1");
    assert_eq!(bot.calls("sendDocument").len(), 1);
}

#[test]
fn a_file_that_becomes_a_link_after_the_question_is_not_sent() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/start/.env", "KEY=1");
    sandbox.write("outside", "private");
    bot.write("/file .env").wait("Send this file?");
    std::fs::remove_file(sandbox.path("repos/start/.env")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("outside"), sandbox.path("repos/start/.env")).unwrap();
    bot.press("Send it");
    bot.wait("Cannot read \".env\"");
    assert!(bot.calls("sendDocument").is_empty());
}

#[test]
fn a_slow_upload_delays_no_approval_and_survives_a_crash() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/start/report.txt", "as it was asked for");
    bot.state().outage = Some(("sendDocument", Fault::Stall));
    bot.write("/file report.txt");
    wait_until("the upload to begin", || !bot.calls("sendDocument").is_empty());
    bot.write("ask").wait("Which paint?");
    assert_eq!(bot.calls("sendDocument").len(), 1);

    sandbox.kill_server();
    sandbox.write("repos/start/report.txt", "changed later");
    bot.state().outage = None;
    bot.state().faults.push(("sendDocument", Fault::BadGateway));
    sandbox.send(START, "/projects");
    assert_eq!(wait_for_file(&bot, "report.txt").file.unwrap(), "as it was asked for");
    let sql = "SELECT count(*) FROM telegram_messages WHERE instr(content, 'as it was asked for')";
    assert_eq!(sandbox.database().query_row(sql, [], |row| row.get(0)), Ok(0));
}

#[test]
fn a_files_button_shows_the_diff_of_its_own_turn() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    bot.write("write a first && write b other").wait("2 files changed");
    let list = bot.write("/diff turn").wait("a +1 −0 (new)\nb +1 −0 (new)");
    let later = bot.write("write a second").wait("1 file changed");
    bot.press_as(USER, &list, list.button("a +1 −0").unwrap());
    let diff = bot.wait_after(&later, "+++ b/a").text;
    assert!(
        diff.contains("+first") && !diff.contains("second") && !diff.contains("other"),
        "{diff}"
    );
}

#[test]
fn a_turn_offers_the_image_that_its_command_made() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("camera", png(100, 50));
    sandbox.write("repos/start/shoot", "cp ~/camera shot.png");
    sandbox.commit_all(START);
    let report = bot.write("sh sh shoot").wait("1 file changed");
    assert!(bot.calls("sendPhoto").is_empty());
    bot.press_as(USER, &report, report.button("Show shot.png").unwrap());
    assert!(wait_for_file(&bot, "shot.png").is_photo);

    sandbox.send(START, "/mirror off");
    sandbox.write("camera", png(200, 50));
    sandbox.send(START, "sh sh shoot");
    assert_eq!(bot.wait_after(&report, "finished").buttons, []);
    bot.press_as(USER, &report, report.button("Show shot.png").unwrap());
    bot.wait("has changed since that turn");
    assert_eq!(bot.calls("sendPhoto").len(), 1);
}
