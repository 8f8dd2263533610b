//! An application's own service may speak a provider's format, so the format does not make a server a model.

use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::event::Stop;
use evalstand_llm::OnServer;
use parking_lot::Mutex;
use reqwest::Url;

use super::refusal;
use crate::runner::Runner;

/// What stops `runner` at a model request that the present code may answer, if it runs an earlier commit.
pub(crate) fn server_check(runner: &Runner) -> Option<OnServer> {
    // A process runs one commit.
    static CHECKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let (at_commit, runner) = (runner.settings().at_commit.clone()?, runner.clone());
    Some(OnServer(Arc::new(move |url, is_of_provider| {
        let (server, mut checked) = (url.origin().ascii_serialization(), CHECKED.lock());
        if !checked.insert(server.clone()) {
            return;
        }
        let port = url.port_or_known_default().filter(|_| is_on_this_machine(url));
        let folders = port.map(folders_of_listeners).unwrap_or_default();
        let was_started_in = |root: &Path| folders.iter().any(|it| it.starts_with(root));
        let remedy = if was_started_in(&runner.settings().root) {
            return;
        } else if was_started_in(&at_commit.tree) {
            "It was started in the working tree; if it is only a model, start it in another folder"
        } else if !is_of_provider {
            "If it is only a model, name it in a provider's variable, such as OPENAI_BASE_URL or VLLM_BASE_URL"
        } else {
            return;
        };
        runner.stop(Stop::Halted(format!("{}. {remedy}", refusal(&format!("called {server}")))));
    })))
}

pub(crate) fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.ends_with("localhost")
        || host.parse().is_ok_and(|it: IpAddr| it.is_loopback() || it.is_unspecified())
}

/// The working folders of the processes that listen on `port`, as far as Linux's `/proc` shows them.
fn folders_of_listeners(port: u16) -> Vec<PathBuf> {
    const LISTENING: &str = "0A";
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|it| fs::read_to_string(it).unwrap_or_default());
    let ending = format!(":{port:04X}");
    let socket = |row: &str| match Vec::from_iter(row.split_whitespace())[..] {
        [_, address, _, LISTENING, _, _, _, _, _, inode, ..] if address.ends_with(&ending) => {
            Some(PathBuf::from(format!("socket:[{inode}]")))
        }
        _ => None,
    };
    let sockets = Vec::from_iter(tables.iter().flat_map(|it| it.lines()).filter_map(socket));
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let listens = |process: &PathBuf| {
        entries(&process.join("fd")).any(|it| fs::read_link(it).is_ok_and(|it| sockets.contains(&it)))
    };
    entries(Path::new("/proc")).filter(listens).filter_map(|it| fs::read_link(it.join("cwd")).ok()).collect()
}
