use super::*;

#[test]
fn an_answer_survives_refusals_and_lost_connections() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    let faults = [Fault::TooFast, Fault::BadGateway, Fault::Drop, Fault::DropAfter];
    bot.state().faults = faults
        .map(|fault| ("sendMessage", fault))
        .into_iter()
        .chain([("getUpdates", Fault::DropAfter)])
        .collect();
    bot.write("echo through").wait("✓ finished");
    wait_until("a repeat of the message whose confirmation was lost", || {
        bot.count("<through>") == 2
    });
}

#[test]
fn an_outage_slows_nothing_and_its_answers_arrive_in_order_even_across_a_crash() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    bot.wait("Alive!");
    bot.state().outage = Some(("", Fault::BadGateway));
    terminal
        .enter("echo one")
        .enter("echo two")
        .wait("<two>")
        .wait("Telegram is unreachable");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = '<two>'");
    sandbox.kill_server();
    terminal.wait("<two> Alive!").enter("echo three").wait("<three>");
    bot.state().outage = None;

    bot.wait("<three>");
    let answers: Vec<_> = bot
        .state()
        .messages
        .iter()
        .filter_map(|message| Some(message.text.split_once('<')?.1.lines().next()?.to_owned()))
        .collect();
    assert_eq!(answers, ["one>", "two>", "three>"]);
    terminal.wait_gone("unreachable");
}

#[test]
fn updates_that_come_again_after_a_restart_do_not_run_again() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.state().ignores_offset = true;
    bot.write("echo once").wait("<once>");
    bot.write("/kill");
    wait_until("the restart", || bot.count("Alive!") == 2);
    sandbox.kill_server();
    sandbox.send(START, "/projects");
    bot.write("echo last").wait("<last>");
    assert_eq!(sandbox.prompts(START), ["echo once", "echo last"]);
    assert_eq!(
        sandbox
            .read(".local/state/friday/friday.log")
            .matches("exit=Restart")
            .count(),
        1
    );
}

#[test]
fn a_crash_while_a_prompt_arrives_records_it_once() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    for round in 0..12 {
        let server = sandbox.server_pid();
        bot.write(&format!("echo {round}"));
        // Each round kills the server at a later step of handling the prompt.
        std::thread::sleep(std::time::Duration::from_micros(round * round * 200));
        signal(server, rustix::process::Signal::KILL);
        wait_until("the server to die", || !is_alive(server));
        sandbox.send(START, "/projects");
        sandbox.wait_for_row(&format!("SELECT 1 FROM prompts WHERE text = 'echo {round}'"));
    }
    sandbox.stop();
    assert_eq!(
        sandbox
            .database()
            .query_row("SELECT count(*) FROM prompts", [], |row| row.get(0)),
        Ok(12)
    );
    let mut ran = sandbox.prompts(START);
    ran.sort();
    assert!(ran.windows(2).all(|pair| pair[0] != pair[1]), "{ran:?}");
}

#[test]
fn update_numbers_may_start_again() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    bot.write("echo before").wait("<before>");
    bot.state().next_update = 0;
    bot.write("echo after").wait("<after>");
}

#[test]
fn lasting_troubles_are_named_in_the_status_line_and_the_log() {
    for (method, status, description, named) in [
        ("get", 401, "Unauthorized", "refused the token"),
        (
            "getUpdates",
            409,
            "Conflict: terminated by other getUpdates request",
            "another program uses",
        ),
        (
            "getUpdates",
            409,
            "Conflict: can't use getUpdates method while webhook is active",
            "a webhook",
        ),
        (
            "sendMessage",
            403,
            "Forbidden: bot was blocked by the user",
            "the bot is blocked",
        ),
    ] {
        let bot = Bot::start();
        bot.state().outage = Some((method, Fault::Refuse(status, description)));
        let sandbox = bot.sandbox();
        let terminal = sandbox.start();
        terminal.wait(named);
        assert!(sandbox.read(".local/state/friday/friday.log").contains(named));
        bot.state().outage = None;
        bot.write("hello");
        terminal.wait_gone(named);
    }
}

#[test]
fn retries_back_off() {
    let bot = Bot::start();
    bot.state().outage = Some(("getUpdates", Fault::BadGateway));
    let _sandbox = daemon(&bot);
    wait_until("four polls", || bot.calls("getUpdates").len() >= 4);
    let times: Vec<_> = bot
        .state()
        .calls
        .iter()
        .filter(|(method, ..)| method == "getUpdates")
        .map(|(.., at)| *at)
        .collect();
    assert!(times[3] - times[2] >= std::time::Duration::from_secs(2));
}

#[test]
fn a_stored_token_that_cannot_be_used_is_named_until_setup_replaces_it() {
    let bot = Bot::start();
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("{}allowed_users = [{USER}]\n", bot.settings()));
    sandbox.write(".local/state/friday/telegram-token", "hello");
    let terminal = sandbox.start();
    terminal.wait("Telegram is off");
    assert_eq!(
        sandbox
            .run_with_input(START, &["telegram", "setup"], TOKEN.as_bytes())
            .code,
        0
    );
    terminal.wait_gone("Telegram is off");
    bot.write("echo on").wait("<on>");
}

#[test]
fn a_stored_row_that_cannot_be_read_holds_up_no_other() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.stop();
    let damage = format!(
        "INSERT INTO telegram_inbox (key, received, incoming) VALUES ('damaged', 0, '[');
         INSERT INTO telegram_messages (id, chat, key, version, due, content) VALUES (1, {USER}, 'damaged', 1, 0, '[');
         UPDATE telegram_cursors SET cursor = '[';"
    );
    sandbox.database().execute_batch(&damage).unwrap();
    sandbox.send(START, "/projects");
    bot.write("echo after").wait("<after>");
}
