//! Makes a panic end the process, except in code that only formats text for display.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind, set_hook};

#[cfg(panic = "abort")]
compile_error!(
    "Friday must unwind, or one message that the Markdown parser cannot read would crash it at every start."
);

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and returns `None` if it panics. `work` must not change anything that outlives it.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.ok()
}

/// Makes a panic on any thread call `report` and end the process, unless [`catch`] handles that panic.
pub fn exit_on_panic(report: impl Fn(&PanicHookInfo) + Send + Sync + 'static) {
    set_hook(Box::new(move |panic| {
        if IS_CATCHING.get() {
            return;
        }
        report(panic);
        std::process::exit(101);
    }));
}

#[cfg(test)]
mod tests {
    use std::env;
    use std::io::{Write, stdout};
    use std::process::Command;

    use super::*;

    /// The hook ends its process, so this test runs itself again in a child process.
    #[test]
    fn only_a_panic_that_is_not_caught_ends_the_process() {
        const IS_CHILD: &str = "FRIDAY_PANIC_TEST_CHILD";
        if env::var_os(IS_CHILD).is_some() {
            exit_on_panic(|panic| writeln!(stdout(), "reported {:?}", panic.payload_as_str()).unwrap());
            catch(|| panic!("first"));
            panic!("second");
        }
        let child = Command::new(env::current_exe().unwrap())
            .arg("only_a_panic_that_is_not_caught")
            .env(IS_CHILD, "1")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        assert!(printed.ends_with("reported Some(\"second\")\n"), "{printed}");
        assert_eq!(child.status.code(), Some(101));
    }
}
