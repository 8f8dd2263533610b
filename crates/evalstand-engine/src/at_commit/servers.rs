//! An application's own service may speak a provider's format, so the format does not make a server a model.

use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalstand_core::event::Stop;
use evalstand_llm::OnServer;
use evalstand_project::real;
use evalstand_project::settings::Settings;
use parking_lot::Mutex;
use reqwest::Url;

use super::programs::in_tree;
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
        let processes = port.map(listeners).unwrap_or_default();
        let folders = Vec::from_iter(processes.iter().filter_map(|it| fs::read_link(it.join("cwd")).ok()));
        let was_started_in = |root: &Path| folders.iter().any(|it| it.starts_with(root));
        let remedy = if was_started_in(&runner.settings().root) {
            return;
        } else if was_started_in(&at_commit.tree) {
            "It was started in the working tree; if it is only a model, start it in another folder"
        } else if let Some(path) = processes.iter().find_map(|it| way_into_tree(runner.settings(), it)) {
            &format!("It was started with {}; if it is only a model, start it without that", path.display())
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

/// A path by which `process`, a folder in `/proc`, has the working tree's code: its program, an argument, a
/// search path, or a Python in which the project is installed.
fn way_into_tree(settings: &Settings, process: &Path) -> Option<PathBuf> {
    let text = |file: PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    let (words, variables) = (text(process.join("cmdline")), text(process.join("environ")));
    let folder = fs::read_link(process.join("cwd")).ok()?;
    let searched = variables.split('\0').filter_map(|it| it.split_once('='));
    let searched = searched.filter(|(name, _)| name.ends_with("PATH") && *name != "PATH").map(|(_, it)| it);
    let paths = words.split(['\0', '=']).chain(searched).flat_map(|it| it.split(':'));
    // What the commit lacks, such as a model's weights, is no code of the project.
    let is_code = |path: &PathBuf| in_tree(settings, path).is_some_and(|it| settings.root.join(it).exists());
    let program = fs::read_link(process.join("exe")).ok().filter(|it| in_tree(settings, it).is_some());
    program.or_else(|| paths.map(|it| folder.join(it)).find(is_code)).or_else(|| {
        let python = folder.join(words.split('\0').next()?);
        let installed = entries(&real(python.parent()?).parent()?.join("lib"));
        let mut installed = installed.flat_map(|it| entries(&it.join("site-packages")));
        let has_project = installed.any(|it| {
            let is_link = it.extension().is_some_and(|it| it == "pth");
            let origin = text(if is_link { it } else { it.join("direct_url.json") });
            origin.split(['"', '\n']).any(|it| is_code(&it.trim_start_matches("file://").into()))
        });
        has_project.then_some(python)
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
}

/// The processes that listen on `port`, as far as Linux's `/proc` shows them.
fn listeners(port: u16) -> Vec<PathBuf> {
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
    let listens = |process: &PathBuf| {
        entries(&process.join("fd")).any(|it| fs::read_link(it).is_ok_and(|it| sockets.contains(&it)))
    };
    entries(Path::new("/proc")).filter(listens).collect()
}
