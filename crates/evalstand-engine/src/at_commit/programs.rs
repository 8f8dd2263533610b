//! Only Python's programs say what they read, so the others are judged by what they are, and by their words.

use std::env::consts::EXE_SUFFIX;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use evalstand_project::real;
use evalstand_project::settings::Settings;

/// Their words name further programs.
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "env", "os.system"];
/// They run the code that they are given, or that they find in the working folder.
const INTERPRETERS: &[&str] = &[
    "python", "uv", "node", "npm", "npx", "pnpm", "yarn", "tsx", "deno", "bun", "ruby", "bundle", "perl",
    "php", "java", "go", "cargo", "dotnet",
];

/// What a task does by starting `program`, if that may run the present code.
pub(crate) fn doubt_about_program(settings: &Settings, program: &str, arguments: &str) -> Option<String> {
    if ["http://", "https://"].iter().any(|scheme| arguments.contains(scheme)) {
        return Some("gave another program an address".into());
    }
    let further = words(arguments).filter(|_| SHELLS.contains(&name_of(program)));
    doubt_about_paths(settings, arguments)
        .or_else(|| [program].into_iter().chain(further).find_map(|it| doubt_about_origin(settings, it)))
}

/// The same for a `script` that a command names, and for the `values` of its variables.
pub(crate) fn doubt_about_script(settings: &Settings, script: Option<&Path>, values: &str) -> Option<String> {
    let text = script.and_then(|it| fs::read_to_string(it).ok()).unwrap_or_default();
    let is_shell = script.is_some_and(|it| it.extension().is_some_and(|it| it == "sh"))
        || interpreter_of(&text).is_some_and(|(name, _)| SHELLS.contains(&name));
    let code = Vec::from_iter(text.lines().filter(|it| !it.trim_start().starts_with('#'))).join("\n");
    let names_this_machine = |text: &str| ["//localhost", "//127.0.0.1"].iter().any(|it| text.contains(it));
    if names_this_machine(&code) || names_this_machine(values) {
        return Some("started a program that names a server on this machine".into());
    }
    doubt_about_paths(settings, &values.replace(':', " ")).or_else(|| match is_shell {
        true => doubt_about_program(settings, "sh", &code),
        false => doubt_about_paths(settings, &code),
    })
}

fn doubt_about_paths(settings: &Settings, text: &str) -> Option<String> {
    // What the commit lacks, such as a log, is no code of the project.
    let is_of_commit =
        |word: &&str| in_tree(settings, Path::new(word)).is_some_and(|it| settings.root.join(it).exists());
    words(text).find(is_of_commit).map(|path| format!("started a program on {path}"))
}

fn doubt_about_origin(settings: &Settings, program: &str) -> Option<String> {
    let found = find(program)?;
    let (file, name) = (real(&found), name_of(program));
    let is_known = || {
        [SHELLS, INTERPRETERS].concat().contains(&name)
            || found.parent().is_some_and(|it| ["/bin", "/usr/bin"].map(Path::new).contains(&it))
            || interpreter_of(&start_of(&file)) == Some(("python", false))
    };
    let is_sound = file.starts_with(&settings.root) || in_tree(settings, &file).is_none() && is_known();
    (!is_sound).then(|| format!("started {}", found.display()))
}

/// The file of `program`. A relative path leads into the checkout, and so is none.
fn find(program: &str) -> Option<PathBuf> {
    let file = match Path::new(program) {
        path if path.is_absolute() => path.into(),
        path if path.components().count() > 1 => return None,
        _ => {
            let name = format!("{}{EXE_SUFFIX}", program.trim_end_matches(".exe"));
            env::split_paths(&env::var_os("PATH")?).map(|it| it.join(&name)).find(|it| is_program(it))?
        }
    };
    is_program(&file).then_some(file)
}

fn is_program(file: &Path) -> bool {
    #[cfg(unix)]
    let may_run = fs::metadata(file).is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o111 != 0);
    #[cfg(not(unix))]
    let may_run = true;
    may_run && file.is_file()
}

/// `path` from the root of the working tree, unless it is elsewhere, or is of the packages installed there.
pub(super) fn in_tree(settings: &Settings, path: &Path) -> Option<PathBuf> {
    let path = Some(path).filter(|it| it.is_absolute()).map(real)?;
    let is_installed =
        path.ancestors().any(|it| it.ends_with("node_modules") || it.join("pyvenv.cfg").exists());
    Some(path.strip_prefix(&settings.at_commit.as_ref()?.tree).ok().filter(|_| !is_installed)?.into())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || "'\",=;()[]`|&<>".contains(letter))
        .filter(|it| !it.is_empty())
}

/// Without its folder and its version, so that `/opt/python3.13` is `python`.
fn name_of(program: &str) -> &str {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe");
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    let _ = fs::File::open(file).and_then(|it| it.take(512).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into()
}

/// The name in a script's `#!` line, and whether it has flags, such as those by which Python ignores its variables.
fn interpreter_of(script: &str) -> Option<(&str, bool)> {
    let line = script.lines().next()?.strip_prefix("#!")?;
    let mut names = line.split_whitespace().map(name_of).skip_while(|it| *it == "env");
    Some((names.next()?, names.next().is_some()))
}
