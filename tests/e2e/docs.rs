//! The tables in `docs/` say what the code does.

use clap::CommandFactory;
use friday::config::{BINDINGS, KeyAction, Keymap};
use friday::protocol::CommandGroup;

use crate::support::*;

/// The rows of the table in `page` whose first heading is `heading`.
fn table(page: &str, heading: &str) -> Vec<String> {
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with(&format!("| {heading} |")))
        .skip(2);
    rows.take_while(|line| line.starts_with('|'))
        .map(|line| line.replace("\\|", "|"))
        .collect()
}

#[test]
fn keys() {
    let keymap = Keymap::default();
    let listed = BINDINGS
        .iter()
        .filter(|binding| !matches!(binding.action, KeyAction::Tab(_)));
    let rows = listed.map(|it| {
        format!(
            "| `{}` | {} | {} |",
            it.name,
            keymap.labels(it.action).join(", "),
            it.does
        )
    });
    let tabs = format!(
        "| `tab_1` … `tab_9` | {} … {} | go to the tab with that number |",
        keymap.label(KeyAction::Tab(1)),
        keymap.label(KeyAction::Tab(9))
    );
    assert_eq!(
        table(include_str!("../../docs/reference/keys.md"), "Action"),
        rows.chain([tabs]).collect::<Vec<_>>()
    );
}

#[test]
fn commands() {
    let page = include_str!("../../docs/reference/commands.md");
    let mut rows = Vec::new();
    for group in CommandGroup::all() {
        let title = group.title();
        for (index, command) in group.commands().enumerate() {
            let group = if index == 0 { format!("{title} ") } else { String::new() };
            rows.push(format!("| {group}| `{}` | {} |", command.usage(), command.does));
        }
    }
    assert_eq!(table(page, "For"), rows);
    let cli = friday::cli::Cli::command();
    for subcommand in cli.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let row = page
            .lines()
            .find(|line| line.starts_with(&format!("| `friday {}", subcommand.get_name())))
            .unwrap();
        let mut flags = subcommand
            .get_arguments()
            .filter(|flag| !flag.is_hide_set())
            .filter_map(|flag| flag.get_long());
        let flag_rows = if subcommand.get_name() == "send" {
            table(page, "Flag").concat()
        } else {
            row.to_owned()
        };
        assert!(
            flags.all(|flag| flag_rows.contains(&format!("--{flag}"))),
            "{flag_rows}"
        );
    }
}

#[test]
fn settings() {
    let rows = table(include_str!("../../docs/reference/settings.md"), "Setting");
    let cell = |row: &String, index| row.split(" | ").nth(index).unwrap().trim_start_matches("| ").to_owned();
    let names: Vec<_> = rows.iter().map(|row| cell(row, 0).replace('`', "")).collect();

    // The message for an unknown setting lists the known ones.
    let sandbox = Sandbox::new();
    let known = |prefix: &'static str| {
        sandbox.configure(&format!("{prefix}unknown = 1"));
        let message = sandbox.run(START, &["find", "x"]).err;
        message
            .split('`')
            .skip(3)
            .step_by(2)
            .map(|name| format!("{prefix}{name}"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names,
        [known(""), known("telegram.")]
            .concat()
            .into_iter()
            .filter(|name| name != "telegram")
            .collect::<Vec<_>>()
    );

    let defaults = names.iter().zip(&rows).filter_map(|(name, row)| {
        Some(format!(
            "{name} = {}\n",
            cell(row, 1).strip_prefix('`')?.trim_end_matches('`')
        ))
    });
    let documented: friday::config::Config = toml::from_str(&defaults.collect::<String>()).unwrap();
    assert_eq!(
        format!("{documented:?}"),
        format!("{:?}", friday::config::Config::default())
    );
}
