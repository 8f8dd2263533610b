//! [`ValidSql`]: the output parses as SQL.

use sqlparser::ast::{SelectFlavor, SetExpr, Statement};
use sqlparser::dialect::{Dialect, dialect_from_str};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::text::{EMPTY_OUTPUT, clip, is_blank, output_text};
use super::{Nature, Rule, Sample, ScorerError, attempt, verdict};
use crate::value::Value;
use crate::{Score, suggest};

const DIALECTS: [&str; 14] = [
    "generic",
    "ansi",
    "bigquery",
    "clickhouse",
    "databricks",
    "duckdb",
    "hive",
    "mssql",
    "mysql",
    "postgres",
    "postgresql",
    "redshift",
    "snowflake",
    "sqlite",
];
/// A chain such as `1+1+1` becomes a tree as deep as it is long, and is dropped recursively.
const STACK_PER_BYTE: usize = 128;
const MESSAGE_CHARS: usize = 160;
/// Words that mark a statement of nothing but words as SQL.
const SQL_WORDS: [&str; 14] = [
    "from",
    "table",
    "tables",
    "view",
    "index",
    "database",
    "databases",
    "schema",
    "schemas",
    "transaction",
    "commit",
    "rollback",
    "vacuum",
    "null",
];

/// Passes when the output is one or more SQL statements. It checks syntax only, and runs nothing.
pub fn valid_sql() -> ValidSql {
    ValidSql { dialect: "generic" }
}

/// The check that [`valid_sql`] returns.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ValidSql {
    dialect: &'static str,
}

impl ValidSql {
    /// Reads the SQL as one database does, such as `postgres`, `mysql` or `sqlite`.
    pub fn dialect(self, dialect: &str) -> Result<Self, ScorerError> {
        Self::in_dialect(dialect).map_err(|problem| ScorerError::Invalid { scorer: "valid_sql", problem })
    }

    pub(super) fn in_dialect(name: &str) -> Result<Self, String> {
        match DIALECTS.into_iter().find(|dialect| dialect.eq_ignore_ascii_case(name)) {
            Some(dialect) => Ok(Self { dialect }),
            None => Err(format!("there is no dialect `{name}`; {}", suggest::hint(name, DIALECTS))),
        }
    }

    fn fault(&self, sql: &str) -> Result<Option<String>, String> {
        let dialect = dialect_from_str(self.dialect).ok_or("the SQL parser lacks this dialect")?;
        let may_select_nothing = self.dialect.starts_with("postgres");
        let problem = match Parser::parse_sql(&*dialect, sql) {
            Ok(statements) if statements.is_empty() => "it has no statement".into(),
            Ok(statements) if !may_select_nothing && statements.iter().any(selects_nothing) => {
                "SELECT names no columns".into()
            }
            Ok(statements) if is_prose(sql, &statements[0]) => {
                "it reads as a sentence; a statement this short needs its keyword in capitals".into()
            }
            Ok(_) if self.dialect == "generic" && has_trailing_comma(&*dialect, sql) => {
                "a list ends in a comma; set `dialect` if your database allows that".into()
            }
            Ok(_) => return Ok(None),
            Err(ParserError::ParserError(problem) | ParserError::TokenizerError(problem)) => problem,
            Err(ParserError::RecursionLimitExceeded) => {
                return Err("the SQL nests too deeply to check".into());
            }
        };
        Ok(Some(format!("not valid SQL: {}", clip(&problem, MESSAGE_CHARS))))
    }
}

impl Rule for ValidSql {
    fn name(&self) -> &'static str {
        "valid_sql"
    }

    fn settings(&self) -> Value {
        self.dialect.into()
    }

    fn score(&self, sample: &Sample) -> Score {
        attempt(self, || {
            let sql = output_text(sample)?;
            let fault = if is_blank(&sql) {
                Some(EMPTY_OUTPUT.into())
            } else if sql.trim_start().starts_with("```") {
                Some("not valid SQL: it is wrapped in a Markdown code fence".into())
            } else {
                let stack = sql.len() * STACK_PER_BYTE;
                stacker::maybe_grow(stack, stack + (1 << 20), || self.fault(&sql))?
            };
            Ok(verdict(self, fault))
        })
    }

    fn nature(&self) -> Nature {
        Nature::CHECK
    }
}

/// Many an English order fits the grammar: "Call support", "Select the file", and anything after "Show".
fn is_prose(sql: &str, statement: &Statement) -> bool {
    let words = || sql.split([' ', ',', '\n', '\r', '\t']).filter(|word| !word.is_empty());
    if words().next().is_some_and(|first| !first.contains(char::is_lowercase)) {
        return false;
    }
    let is_only_words =
        words().all(|word| word.trim_end_matches(['.', '!', '?']).chars().all(char::is_alphabetic));
    match statement {
        Statement::ShowVariable { variable } => is_only_words || variable.len() > 1,
        _ => is_only_words && !words().any(|word| SQL_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it))),
    }
}

/// The generic grammar accepts `SELECT a, FROM t`, which most databases refuse.
fn has_trailing_comma(dialect: &dyn Dialect, sql: &str) -> bool {
    let mut tokens = Tokenizer::new(dialect, sql).tokenize().unwrap_or_default();
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    tokens.push(Token::EOF);
    tokens.windows(2).any(|pair| match pair {
        [Token::Comma, Token::Word(word)] => {
            matches!(word.keyword, Keyword::FROM | Keyword::WHERE | Keyword::UNION | Keyword::INTO)
        }
        [Token::Comma, next] => matches!(next, Token::EOF | Token::SemiColon | Token::RParen),
        _ => false,
    })
}

/// The generic grammar accepts `SELECT FROM t`, which nearly every database refuses.
fn selects_nothing(statement: &Statement) -> bool {
    let Statement::Query(query) = statement else { return false };
    matches!(&*query.body, SetExpr::Select(select)
        if select.projection.is_empty() && select.flavor == SelectFlavor::Standard)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scorers::testing::check;

    #[test]
    fn statements_pass_and_anything_else_fails() {
        for sql in ["select 1", "WITH t AS (SELECT a FROM b) SELECT * FROM t; DELETE FROM b;"] {
            assert_eq!(check(&valid_sql(), sql).passed, Some(true), "{sql}");
        }
        for sql in
            ["", ";", "-- hi", "SELECT", "SELECT FROM t", "SELECT * FROM", "SELECT 'a", "Sure, here it is"]
        {
            assert_eq!(check(&valid_sql(), sql).passed, Some(false), "{sql}");
        }
        assert!(check(&valid_sql(), "SELEC 1").reason().unwrap().contains("Line: 1, Column: 1"));
    }

    #[test]
    fn prose_and_trailing_commas_fail_though_the_grammar_takes_them() {
        let prose =
            ["Call support", "Explain this", "Show me", "Use this", "Show me the table!", "Select the file"];
        for sql in prose.into_iter().chain(["SELECT a, FROM t", "SELECT * FROM (SELECT a, /* b */ FROM t)"]) {
            assert_eq!(check(&valid_sql(), sql).passed, Some(false), "{sql}");
        }
        for sql in [
            "USE shop",
            "use shop;",
            "show tables",
            "call f(1)",
            "Select a from t",
            r#"SELECT ',', "from" FROM t"#,
        ] {
            assert_eq!(check(&valid_sql(), sql).passed, Some(true), "{sql}");
        }
        assert_eq!(check(&valid_sql().dialect("bigquery").unwrap(), "SELECT a, FROM t").passed, Some(true));
    }

    #[test]
    fn the_dialect_decides_what_is_valid() {
        let passes = |dialect, sql| check(&valid_sql().dialect(dialect).unwrap(), sql).passed == Some(true);
        assert!(DIALECTS.into_iter().all(|dialect| passes(dialect, "SELECT 1")));
        assert!(passes("MySQL", "SELECT `a b` FROM t") && !passes("postgres", "SELECT `a b` FROM t"));
    }

    #[test]
    fn long_and_deep_statements_do_not_overflow_the_stack() {
        assert_eq!(check(&valid_sql(), format!("SELECT 1{}", "+1".repeat(50_000))).passed, Some(true));
        assert!(check(&valid_sql(), format!("SELECT {}", "(".repeat(5000))).error.is_some());
    }
}
