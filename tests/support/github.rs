//! A stand-in for as much of GitHub's API as `gh pr create` needs. It has one repository, `team/shop`.
//!
//! `gh` reaches it through a Unix socket in the sandbox, which its `http_unix_socket` setting names.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::Sandbox;
use super::http::{Response, Server};

pub struct GitHub {
    _server: Server,
    pull_requests: Arc<Mutex<Vec<Value>>>,
}

impl GitHub {
    pub fn start(sandbox: &Sandbox) -> Self {
        let pull_requests = Arc::<Mutex<Vec<Value>>>::default();
        let opened = pull_requests.clone();
        let server = Server::start(move |request| {
            let request: Value = serde_json::from_slice(&request.body).ok()?;
            Some(Response::json(200, &answer(&request, &mut opened.lock().unwrap())))
        });
        let listener = UnixListener::bind(sandbox.path("github.sock")).unwrap();
        let address = server.url().replace("http://", "");
        thread::spawn(move || -> io::Result<()> {
            for mut gh in listener.incoming().flatten() {
                let mut api = TcpStream::connect(&address)?;
                let mut requests = gh.try_clone()?;
                let mut forwarded = api.try_clone()?;
                thread::spawn(move || io::copy(&mut requests, &mut forwarded));
                thread::spawn(move || io::copy(&mut api, &mut gh).and_then(|_| gh.shutdown(Shutdown::Both)));
            }
            Ok(())
        });
        let settings = format!("version: \"1\"\nhttp_unix_socket: {}\n", sandbox.shown("github.sock"));
        sandbox.write(".config/gh/config.yml", settings);
        Self {
            _server: server,
            pull_requests,
        }
    }

    pub fn log_in(&self, sandbox: &Sandbox) {
        sandbox.write(
            ".config/gh/hosts.yml",
            "github.com:\n    user: team\n    oauth_token: dummy\n",
        );
    }

    /// Returns the input with which each pull request was created.
    pub fn pull_requests(&self) -> Vec<Value> {
        self.pull_requests.lock().unwrap().clone()
    }
}

fn answer(request: &Value, opened: &mut Vec<Value>) -> Value {
    const URL: &str = "https://github.com/team/shop/pull/7";
    let query = request["query"].as_str().unwrap_or_default();
    let variables = &request["variables"];
    let data = if query.contains("PullRequestCreate") {
        opened.push(variables["input"].clone());
        json!({"createPullRequest": {"pullRequest": {"id": "PR_7", "url": URL}}})
    } else if query.contains("RepositoryInfo") && variables["owner"] == "team" {
        json!({"repository": {
            "id": "R_1", "name": "shop", "owner": {"login": "team"}, "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        }})
    } else if query.contains("PullRequestForBranch") && variables["owner"] == "team" {
        let describe = |input: &Value| {
            json!({
                "id": "PR_7", "number": 7, "url": URL, "state": "OPEN", "headRepositoryOwner": {"login": "team"},
                "baseRefName": input["baseRefName"], "headRefName": input["headRefName"],
            })
        };
        json!({"repository": {"pullRequests": {"nodes": opened.iter().map(describe).collect::<Vec<_>>()}}})
    } else {
        return json!({"errors": [{"message": format!("the stand-in does not know {request}")}]});
    };
    json!({"data": data})
}
