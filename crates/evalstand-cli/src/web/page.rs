//! The one HTML document, as the server sends it and as a report holds it.
//!
//! The front end is in `web/`. A debug build reads it from there, and a release build holds it.

use std::io;

use axum::http::StatusCode;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse};
use base64::prelude::{BASE64_STANDARD, Engine};
use evalstand::{Object, Value};
use rust_embed::Embed;
use serde_json::json;

use super::error::{ApiError, Result};
use super::secret::secret;

#[derive(Embed)]
#[folder = "web/"]
struct Assets;

const LIBRARIES: [(&str, &str); 4] = [
    ("preact", "vendor/preact.js"),
    ("preact/hooks", "vendor/hooks.js"),
    ("htm", "vendor/htm.js"),
    ("uplot", "vendor/uplot.js"),
];

fn text_of(file: &str) -> String {
    Assets::get(file).map(|file| String::from_utf8_lossy(&file.data).into()).unwrap_or_default()
}

/// Only elements that carry `nonce` may run or style anything, and no text may become markup.
fn policy(nonce: &str, connect: &str) -> String {
    format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; \
         connect-src '{connect}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
}

/// JSON in which nothing can end the script element that holds it.
fn script_json(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// It holds every module, since fetching them as they import each other takes longer than drawing a page.
fn document(nonce: &str, head: &str) -> String {
    let address =
        |file: &str| format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(text_of(file)));
    let own = Assets::iter().filter(|file| file.ends_with(".js") && !file.starts_with("vendor/"));
    let own = own.map(|file| (format!("app/{file}"), address(&file).into()));
    let imports: Object =
        LIBRARIES.map(|(name, file)| (name.into(), address(file).into())).into_iter().chain(own).collect();
    let mut styles: Vec<_> = Assets::iter().filter(|file| file.ends_with(".css")).collect();
    styles.sort_by_key(|file| (!file.starts_with("vendor/"), file.clone()));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
{head}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>evalstand</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style nonce="{nonce}">{styles}</style>
<script type="importmap" nonce="{nonce}">{imports}</script>
<script type="module" nonce="{nonce}">import "app/main.js";</script>
<body><noscript>This page needs JavaScript. <code>evalstand show</code> prints a run in a terminal.</noscript></body>
</html>
"#,
        icon = BASE64_STANDARD.encode(text_of("icon.svg")),
        styles = styles.iter().map(|file| text_of(file)).collect::<String>(),
        imports = script_json(&json!({ "imports": imports })),
    )
}

/// The document with `data` inside it. It can reach no server.
pub fn self_contained(data: &Value) -> io::Result<String> {
    let nonce = secret()?;
    let head = format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{}\">\n<!--\n{}-->\n\
         <script type=\"application/json\" id=\"report\">{}</script>",
        policy(&nonce, "none"),
        text_of("vendor/NOTICE"),
        script_json(data),
    );
    Ok(document(&nonce, &head))
}

pub async fn shell() -> Result<impl IntoResponse> {
    let nonce = secret().map_err(ApiError::internal)?;
    let policy = policy(&nonce, "self") + "; frame-ancestors 'none'";
    Ok(([(CONTENT_SECURITY_POLICY, policy)], Html(document(&nonce, ""))))
}

/// Why a browser was not let in. The reason is a sentence of our own, in which backticks mark a command.
pub fn refusal(ApiError(status, reason): ApiError) -> Result<impl IntoResponse> {
    let nonce = secret().map_err(ApiError::internal)?;
    let parts = reason.split('`').zip(["", "code"].into_iter().cycle());
    let reason: String = parts
        .map(|(text, tag)| if tag.is_empty() { text.into() } else { format!("<{tag}>{text}</{tag}>") })
        .collect();
    let page = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>No access · evalstand</title>
<link rel="icon" href="data:,">
<style nonce="{nonce}">{}{}</style>
<script type="module" nonce="{nonce}">{}</script>
<main><div class="empty"><h2>No access</h2><p class="sentence">{reason}.</p></div></main>
</html>
"#,
        text_of("styles/base.css"),
        text_of("styles/layout.css"),
        text_of("theme.js"),
    );
    Ok((status, [(CONTENT_SECURITY_POLICY, policy(&nonce, "none") + "; frame-ancestors 'none'")], Html(page)))
}

pub async fn missing() -> impl IntoResponse {
    (StatusCode::NOT_FOUND, shell().await)
}
