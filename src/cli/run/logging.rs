//! The flags of `rackwright run` that shape its log.

use std::{
    env, fmt,
    io::{self, IsTerminal},
    panic,
    sync::OnceLock,
};

use clap::builder::BoolishValueParser;
use jiff::Timestamp;
use serde_json::json;
use tracing::{Level, Metadata};
use tracing_subscriber::{EnvFilter, filter::filter_fn, prelude::*};

use crate::{cli::output::remark, controller};

/// Each logs as an error what it also returns: a request that the API server failed, or a certificate that is not
/// trusted. We try again, and say so ourselves or in the host's status.
const ALARMISTS: [&str; 2] = ["kube_client", "rustls_platform_verifier"];

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Logs")]
pub struct Arguments {
    /// How to write the log on standard error. RUST_LOG filters it
    #[arg(long, env = "RACKWRIGHT_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// Write text, whatever --log-format says
    #[arg(long, env = "RACKWRIGHT_DEV", value_parser = BoolishValueParser::new())]
    dev: bool,
}

impl Arguments {
    pub fn set_up(&self) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn,rackwright=info"));
        let asked_for = env::var(EnvFilter::DEFAULT_ENV).unwrap_or_default();
        let muted: Vec<_> = ALARMISTS.into_iter().filter(|library| !asked_for.contains(library)).collect();
        let calm = filter_fn(move |line: &Metadata| {
            *line.level() != Level::ERROR || !muted.iter().any(|library| line.target().starts_with(library))
        });
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
        match FORMAT.get_or_init(|| if self.dev { Format::Text } else { self.log_format }) {
            Format::Text => log.with_ansi(io::stderr().is_terminal()).finish().with(calm).init(),
            Format::Json => {
                log.json().flatten_event(true).with_span_list(false).finish().with(calm).init();
                controller::split_names_in_spans();
                panic::set_hook(Box::new(|panic| report_fatal(panic)));
            }
        }
    }
}

/// In the log's format, but past its filter.
pub fn report_fatal(error: &dyn fmt::Display) {
    if FORMAT.get() == Some(&Format::Json) {
        let message = error.to_string();
        remark(json!({ "timestamp": Timestamp::now(), "level": "ERROR", "message": message, "target": "rackwright" }));
    } else {
        remark(format_args!("rackwright: {error}"));
    }
}
