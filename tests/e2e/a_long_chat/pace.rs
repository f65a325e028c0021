//! Friday keeps to Telegram's rate limit.

use crate::support::bot::Bot;
use crate::support::*;
use crate::telegram::daemon;

#[test]
fn ten_turns_that_stream_and_end_together_keep_the_pace() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    for count in 1..=10 {
        // The streamed message is deleted if the turn began on the phone. Otherwise it stays to quote the prompt.
        if count <= 4 {
            bot.write("/new wait gate");
        } else {
            sandbox.run(START, &["send", "--no-wait", "/new wait gate"]);
        }
        wait_until("the streamed text", || bot.count("waiting at gate") == count);
    }
    sandbox.open_gate("gate");
    for count in 1..=10 {
        wait_until("a turn's end", || bot.count("finished") >= count);
    }
    wait_until("the deletions", || bot.state().deleted.len() == 4);
    // Apart from a first burst, there is one write every three seconds. A slow machine only adds to the time.
    let times = bot.state().write_times();
    assert!(bot.state().closest_writes().unwrap().as_secs() >= 1);
    for (index, first) in times.iter().enumerate() {
        let seconds = (times[times.len() - 1] - *first).as_secs() as usize;
        assert!(times.len() - index <= 15 + seconds / 3, "{times:?}");
    }
}
