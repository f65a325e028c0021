//! The tables in `docs/` say what the code does, and the manual's links work.

use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use friday::config::{BINDINGS, KeyAction, Keymap};
use friday::protocol::CommandGroup;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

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

/// Returns the anchors that GitHub gives to the headings of `page`.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new_ext(page, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut name = heading.to_lowercase().replace(' ', "-");
                name.retain(|it| it.is_alphanumeric() || matches!(it, '-' | '_'));
                let mut anchor = name.clone();
                let mut repeats = 0;
                while anchors.contains(&anchor) {
                    repeats += 1;
                    anchor = format!("{name}-{repeats}");
                }
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

/// Returns the relative links and pictures in the page at `path` whose file or heading does not exist.
fn broken_links(path: &Path) -> Vec<String> {
    let page = fs::read_to_string(path).unwrap();
    let mut broken = Vec::new();
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event else {
            continue;
        };
        if url::Url::parse(&link).is_ok() {
            continue;
        }
        let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
        let target = if file.is_empty() {
            path.to_owned()
        } else {
            path.parent().unwrap().join(file)
        };
        let works = if anchor.is_empty() {
            target.exists()
        } else {
            fs::read_to_string(target).is_ok_and(|page| anchors(&page).iter().any(|it| it == anchor))
        };
        if !works {
            broken.push(link.to_string());
        }
    }
    broken
}

#[test]
fn every_relative_link_resolves() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pages: Vec<PathBuf> = ignore::WalkBuilder::new(root.join("docs"))
        .standard_filters(false)
        .build()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect();
    assert!(pages.contains(&root.join("docs/guides/projects.md")));
    pages.extend(["README.md", "CHANGELOG.md", "CLAUDE.md"].map(|name| root.join(name)));

    let mut broken = Vec::new();
    for page in &pages {
        let name = page.strip_prefix(root).unwrap().display();
        broken.extend(broken_links(page).iter().map(|link| format!("{name}: {link}")));
    }
    assert!(broken.is_empty(), "These links are broken:\n{}", broken.join("\n"));
}

#[test]
fn the_link_check_finds_missing_files_and_headings() {
    let dir = tempfile::tempdir().unwrap();
    let other = "# Run `/land`, then push\n## Undo\n## Undo\n```sh\n# comment\n```";
    fs::write(dir.path().join("other.md"), other).unwrap();
    let page = "# Top\n[a](#top) [b](other.md) [c](other.md#run-land-then-push) [d](other.md#undo-1) \
        [e](https://example.com/#x) [f](#undo) [g](gone.md) [h](other.md#comment) ![i](gone.svg)";
    fs::write(dir.path().join("page.md"), page).unwrap();
    assert_eq!(
        broken_links(&dir.path().join("page.md")),
        ["#undo", "gone.md", "other.md#comment", "gone.svg"]
    );
}
