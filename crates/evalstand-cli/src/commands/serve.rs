//! `evalstand serve`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use clap::Args;
use evalstand::Exit;
use serde_json::json;

use super::flags::{self, HistoryFlags};
use crate::output::{self, Error, PlainFormat, Result};
use crate::web::{self, Guard, History};

/// Browse history, traces and comparisons, and review results, in a browser
#[derive(Args)]
#[command(after_help = "Example:\n  evalstand serve --open")]
pub struct Serve {
    /// The address to listen on; on any, a request needs the token that is printed
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 takes any free one
    #[arg(short, long, default_value_t = 8420)]
    port: u16,
    /// Open the page in the default browser
    #[arg(long)]
    open: bool,
    /// How to print the address
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    output: PlainFormat,
    #[command(flatten)]
    history: HistoryFlags,
}

impl Serve {
    pub fn execute(self) -> Result {
        let settings = flags::settings(&self.history)?;
        self.history.open_with(&settings)?;
        let host = if self.host == "localhost" { "127.0.0.1" } else { self.host.trim_matches(['[', ']']) };
        let listener = TcpListener::bind((host, self.port)).map_err(|error| {
            format!("cannot listen on {host}, port {}: {error}; choose another --host or --port", self.port)
        })?;
        let failed = |error| Error::not_measured(format!("the server failed: {error}"));
        let address = listener.local_addr().map_err(failed)?;
        let guard = Guard::new(address, &settings.db).map_err(failed)?;
        let url = link(address, guard.token());
        match self.output {
            PlainFormat::Json => {
                output::print(|out| writeln!(out, "{}", json!({ "url": url, "token": guard.token() })))?
            }
            PlainFormat::Terminal => output::print(|out| writeln!(out, "Serving {url} (Ctrl-C stops)"))?,
        }
        if guard.shared_token().is_some() {
            output::say(&format!(
                "Listening on {address}, without encryption. Whoever has the token can read every prompt and add labels."
            ));
        }
        let open = || open::that_detached(link(address, &guard.ticket()?));
        if let Some(Err(error)) = self.open.then(open) {
            output::say(&format!("cannot start a browser: {error}; open the address above yourself"));
        }
        web::serve(listener, History::new(settings, guard.shared_token()), guard).map_err(failed)?;
        Ok(Exit::Passed)
    }
}

fn link(mut address: SocketAddr, token: &str) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            std::net::Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}/?token={token}")
}
