//! Tests how the picker merges the rows of this machine and of a host whose answer may be late.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures::executor::block_on;
use futures::{FutureExt, future};
use tokio_util::sync::CancellationToken;

use super::testing::{Drawn, drawn, keys};
use super::{MenuAction, Picker};
use crate::client::remote::{HostError, HostStatus};
use crate::config::Keymap;
use crate::model::{Changes, Host, Preview, Project, ProjectId, Usage, Viewpoint};
use crate::project::{Folder, Query, Ranking, Scope};
use crate::tui::search::{Answer, Catalog, Disk, FileSearch, ProjectSources};
use crate::util::time::Timestamp;

/// A machine that has some folders in `/code`, each with the number of times that it was used.
struct Machine {
    host: Option<Host>,
    folders: Vec<(String, u32)>,
    /// The machine lists its folders once this is cancelled.
    delay: CancellationToken,
    status: Mutex<HostStatus>,
    reconnects: AtomicUsize,
}

fn machine(host: Option<&str>, folders: &[(&str, u32)]) -> Arc<Machine> {
    Arc::new(Machine {
        host: host.map(|name| name.parse().unwrap()),
        folders: folders.iter().map(|&(name, uses)| (name.to_owned(), uses)).collect(),
        delay: CancellationToken::new(),
        status: Mutex::new(HostStatus::Connected),
        reconnects: AtomicUsize::new(0),
    })
}

fn project(path: &str) -> Project {
    ProjectId(path.into()).into()
}

impl Disk for Machine {
    fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }

    fn status(&self) -> HostStatus {
        self.status.lock().unwrap().clone()
    }

    fn reconnect(&self) {
        self.reconnects.fetch_add(1, Ordering::Relaxed);
    }

    fn parse(&self, text: &str, scope: &Scope) -> Query {
        Query::parse_without_disk(text, &scope.base, &scope.home)
    }

    fn project_at(&self, path: &Path, _: &Scope) -> Result<Project, String> {
        let path = path.to_str().unwrap();
        Ok(project(&self.host().map_or(path.to_owned(), |host| host.qualify(path))))
    }

    fn last_catalog(&self) -> Option<Catalog> {
        None
    }

    fn catalog(&self, viewpoint: Viewpoint) -> Answer<Catalog> {
        if let HostStatus::Down(error) = self.status() {
            return future::err(error.to_string()).boxed();
        }
        let last = Timestamp::now();
        let folder = |(name, times): &(String, u32)| {
            let usage = (*times > 0).then_some(Usage { times: *times, last });
            Folder::at(&Path::new("/code").join(name), usage)
        };
        let catalog = Catalog {
            ranking: Ranking::without_disk(self.folders.iter().map(folder).collect()),
            previous: viewpoint.previous,
            ..Catalog::default()
        };
        self.delay.clone().cancelled_owned().map(|()| Ok(catalog)).boxed()
    }

    fn nested(&self, _: &Scope) -> Answer<Ranking> {
        future::ok(Ranking::without_disk(Vec::new())).boxed()
    }

    fn children(&self, dir: &Path, _: &Scope) -> Answer<Ranking> {
        future::ok(Ranking::without_disk(vec![Folder::at(&dir.join("child"), None)])).boxed()
    }

    fn check(&self, _: &Path) -> Answer<()> {
        future::err("It does not exist.".to_owned()).boxed()
    }

    fn preview(&self, _: &Path) -> Answer<Preview> {
        unreachable!("the window is too narrow for a preview")
    }

    fn changes(&self, _: &Path, _: &Scope) -> Answer<Changes> {
        unreachable!("the window is too narrow for a preview")
    }

    fn search_files(&self, _: &Path) -> FileSearch {
        unreachable!("the picker does not search for files")
    }
}

fn open(host: &Arc<Machine>, current: &str, previous: Option<&str>, query: &str) -> Picker {
    let local = machine(None, &[("api", 1), ("web", 5), ("rapid", 0)]);
    local.delay.cancel();
    let sources = ProjectSources {
        disks: vec![local, host.clone()],
        active_here: None,
        viewpoint: Viewpoint {
            current: Some(project(current)),
            previous: previous.map(project),
            parent: None,
        },
    };
    let mut picker = Picker::open(sources, query);
    assert_eq!(block_on(picker.progress()), MenuAction::None);
    picker
}

fn devbox() -> Arc<Machine> {
    machine(Some("devbox"), &[("api", 9), ("ap", 0), ("shop", 3)])
}

fn screen(picker: &mut Picker) -> Drawn {
    drawn(60, 12, |area, buffer| picker.draw(area, buffer, &[], ""))
}

fn rows(picker: &mut Picker) -> Vec<String> {
    let name = |line: &String| Some(line.split_once("  /code")?.0.rsplit(' ').next()?.to_owned());
    screen(picker).lines().iter().filter_map(name).collect()
}

fn press(picker: &mut Picker, key: &str) -> MenuAction<Project> {
    picker.input(&keys(key)[0], &Keymap::default())
}

fn chosen(path: &str) -> MenuAction<Project> {
    MenuAction::Choose(project(path))
}

#[test]
fn rows_are_ordered_by_fit_then_by_the_current_machine_and_then_by_use() {
    let host = devbox();
    host.delay.cancel();
    let (here, there) = ("/code/web", "devbox:/code/shop");
    for (current, query, expected) in [
        (here, "", "devbox:api web devbox:shop api rapid devbox:ap"),
        (here, "api", "api devbox:api rapid"),
        (there, "api", "devbox:api api rapid"),
        (here, "ap", "devbox:ap api rapid devbox:api"),
        (here, "devbox:ap", "devbox:ap devbox:api"),
        (there, "local:ap", "api rapid"),
        (here, "vbo", "devbox:api devbox:shop devbox:ap"),
        (here, "/code/ch", "child"),
        (there, "/code/ch", "devbox:child"),
    ] {
        let found = rows(&mut open(&host, current, None, query));
        assert_eq!(found.join(" "), expected, "{query:?} from {current}");
    }
}

#[test]
fn enter_waits_for_a_late_host_only_if_its_rows_decide() {
    let (here, there) = ("/code/web", "devbox:/code/shop");
    for (current, previous, query, path) in [
        (here, None, "api", "/code/api"),
        (there, None, "local:api", "/code/api"),
        (here, Some("devbox:/code/ap"), "", "devbox:/code/ap"),
        (there, Some("/code/rapid"), "", "/code/rapid"),
    ] {
        let mut picker = open(&devbox(), current, previous, query);
        assert_eq!(press(&mut picker, "{enter}"), chosen(path), "{query:?}");
    }
    for (current, query, path) in [
        (here, "devbox:api", "devbox:/code/api"),
        (here, "shop", "devbox:/code/shop"),
        (there, "api", "devbox:/code/api"),
    ] {
        let host = devbox();
        let mut picker = open(&host, current, None, query);
        assert_eq!(press(&mut picker, "{enter}"), MenuAction::None, "{query:?}");
        assert!(picker.is_waiting_for_host());
        host.delay.cancel();
        assert_eq!(block_on(picker.progress()), chosen(path), "{query:?}");
    }
}

#[test]
fn late_rows_do_not_change_the_selection() {
    let names: Vec<_> = (0..300).map(|number| format!("used-{number}")).collect();
    let folders: Vec<_> = names.iter().map(|name| (name.as_str(), 9)).collect();
    for (current, key, path) in [
        ("/code/web", "{up}", "/code/web"),
        ("/code/web", "{down}", "/code/api"),
        ("devbox:/code/shop", "{down}", "/code/api"),
    ] {
        let host = machine(Some("devbox"), &folders);
        let mut picker = open(&host, current, None, "");
        press(&mut picker, key);
        host.delay.cancel();
        block_on(picker.progress());
        assert!(screen(&mut picker).shows("303/303"));
        assert_eq!(press(&mut picker, "{enter}"), chosen(path));
    }
}

#[test]
fn a_host_that_is_down_delays_nothing_and_is_retried_once_when_it_is_named() {
    let host = devbox();
    *host.status.lock().unwrap() = HostStatus::Down(HostError::Unreachable("The cable is cut.".into()));
    let mut picker = open(&host, "devbox:/code/shop", None, "api");
    assert!(screen(&mut picker).shows("devbox is not connected") && !screen(&mut picker).shows("cable"));
    assert_eq!(press(&mut picker, "{enter}"), chosen("/code/api"));
    assert_eq!(host.reconnects.load(Ordering::Relaxed), 0);

    let mut picker = open(&host, "/code/web", None, "devbox:");
    press(&mut picker, "s");
    block_on(picker.progress());
    assert!(screen(&mut picker).shows("The cable is cut."));
    assert_eq!(host.reconnects.load(Ordering::Relaxed), 1);

    *host.status.lock().unwrap() = HostStatus::Connected;
    host.delay.cancel();
    picker.after_draw();
    block_on(picker.progress());
    assert_eq!(rows(&mut picker), ["devbox:shop"]);
}
