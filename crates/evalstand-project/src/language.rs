//! [`LANGUAGES`]: the kinds of eval file, and how the code of each is started.

use std::env;
use std::path::{Path, PathBuf};

/// A kind of eval file.
pub struct Language {
    /// How the names of its eval files end. The first is the usual one.
    pub suffixes: &'static [&'static str],
    /// The supervised process that serves its files. Without one, they hold no code and we read them ourselves.
    pub interpreter: Option<Interpreter>,
}

/// How to start the process that runs a language's files.
pub struct Interpreter {
    /// The variable that names the program outright.
    pub variable: Option<&'static str>,
    /// Otherwise finds it, given the project's root.
    pub find: fn(&Path) -> PathBuf,
    /// What makes it serve us.
    pub arguments: &'static [&'static str],
    /// What to do if it cannot.
    pub remedy: &'static str,
}

/// Every language that a search finds.
pub static LANGUAGES: [&Language; 3] = [&PYTHON, &TYPESCRIPT, &YAML];

static PYTHON: Language = Language {
    suffixes: &["_eval.py"],
    interpreter: Some(Interpreter {
        variable: Some("EVALSTAND_PYTHON"),
        find: find_python,
        // `-c` puts the working folder first on the path, where a user's file could stand in for one of ours.
        arguments: &[
            "-c",
            "import sys; sys.path[:] = filter(None, sys.path); from evalstand._worker import main; main()",
        ],
        remedy: "install the evalstand-rs package in the active environment, or set EVALSTAND_PYTHON",
    }),
};

/// Its process is the command's own program, which starts Node. Python's process can do that too.
static TYPESCRIPT: Language = Language {
    suffixes: &[
        ".eval.ts",
        "_eval.ts",
        ".eval.mts",
        "_eval.mts",
        ".eval.cts",
        "_eval.cts",
        ".eval.js",
        "_eval.js",
        ".eval.mjs",
        "_eval.mjs",
        ".eval.cjs",
        "_eval.cjs",
    ],
    interpreter: Some(Interpreter {
        variable: None,
        find: |_| env::current_exe().unwrap_or_else(|_| "evalstand".into()),
        arguments: &[WORKER_ARGUMENT],
        remedy: "install evalstand again",
    }),
};

/// Makes the command's own program a supervised process.
pub const WORKER_ARGUMENT: &str = "--serve-command";

static YAML: Language = Language { suffixes: &["_eval.yaml", "_eval.yml"], interpreter: None };

impl Language {
    /// The language of `file`, by its extension.
    pub fn of(file: &Path) -> Option<&'static Self> {
        let fits = |suffix: &&str| Path::new(suffix).extension() == file.extension();
        LANGUAGES.into_iter().find(|language| language.suffixes.iter().any(fits))
    }

    /// The usual names of eval files, for messages: `*_eval.py or *.eval.ts or *_eval.yaml`.
    pub fn patterns() -> String {
        LANGUAGES.map(|language| format!("*{}", language.suffixes[0])).join(" or ")
    }
}

impl Interpreter {
    /// What runs `file`, if anything must.
    pub fn of(file: &Path) -> Option<&'static Self> {
        Language::of(file)?.interpreter.as_ref()
    }

    /// What serves all of `files`, if anything must. A command that `is_python` has no program of its own.
    pub fn of_all(files: &[PathBuf], is_python: bool) -> Option<&'static Self> {
        let first = files.iter().find_map(|file| Self::of(file))?;
        let needs_python = is_python || files.iter().any(|file| self::is_python(file));
        PYTHON.interpreter.as_ref().filter(|_| needs_python).or(Some(first))
    }
}

/// Whether `file` is Python.
pub fn is_python(file: &Path) -> bool {
    Language::of(file).is_some_and(|language| std::ptr::eq(language, &PYTHON))
}

/// Whether `file` is TypeScript or JavaScript.
pub fn is_typescript(file: &Path) -> bool {
    Language::of(file).is_some_and(|language| std::ptr::eq(language, &TYPESCRIPT))
}

/// The active environment's Python, else that of a `.venv` in the project, else the one on the path.
fn find_python(root: &Path) -> PathBuf {
    let (in_environment, on_path) =
        if cfg!(windows) { ("Scripts/python.exe", "python") } else { ("bin/python", "python3") };
    let environments =
        env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter().chain([".venv".into(), root.join(".venv")]);
    environments
        .map(|folder| folder.join(in_environment))
        .find(|python| python.is_file())
        .unwrap_or(on_path.into())
}
