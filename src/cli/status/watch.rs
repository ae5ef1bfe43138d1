//! `--watch`: follows the hosts until Ctrl-C, or until nobody reads.

use std::{future, io, mem, os::fd::AsFd, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use kube::{api::DynamicObject, runtime::watcher::Event};
use tokio::{io::Interest, net::unix::pipe, signal, time};

use super::{
    Arguments, Error,
    lines::Lines,
    screen::Screen,
    stream::{self, Events},
    summary::{Fleet, Report},
    text,
};
use crate::{
    cli::output::{self, Format, Reader},
    kubernetes,
};

/// However many hosts change. It also brings deadlines to light, which pass with no event.
const REDRAW: Duration = Duration::from_millis(500);

enum View {
    Screen(Screen),
    /// With what was last shown.
    Lines(Option<Lines>),
    Json(Option<Box<Report>>),
}

pub async fn run(events: Events, arguments: &Arguments, place: Option<&str>) -> Result<(), Error> {
    tokio::select! {
        biased;
        Ok(()) = signal::ctrl_c() => Ok(()),
        () = reader_has_gone() => Ok(()),
        ended = follow(events, arguments, place) => ended,
    }
}

/// A write would tell too, but a fleet at rest may give no cause for one.
async fn reader_has_gone() {
    let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd_unchecked);
    if let Ok(stdout) = stdout
        && stdout.ready(Interest::ERROR).await.is_ok()
    {
        return;
    }
    future::pending::<()>().await;
}

async fn follow(mut events: Events, arguments: &Arguments, place: Option<&str>) -> Result<(), Error> {
    let (mut fleet, mut relisted) = (Fleet::default(), Fleet::default());
    stream::list(&mut events, |object| fleet.put(&object)).await?;
    let mut view = match arguments.output.output {
        Format::Text => Screen::open().map_or(View::Lines(None), View::Screen),
        Format::Json => View::Json(None),
    };
    let mut redraws = time::interval(REDRAW);
    loop {
        tokio::select! {
            biased;
            _ = redraws.tick() => {
                if view.show(&fleet, arguments, place)? == Reader::Gone {
                    return Ok(());
                }
                redraws.reset();
            }
            Some(event) = events.next() => match event {
                Ok(event) => apply(event, &mut fleet, &mut relisted),
                Err(error) if kubernetes::has_expired(&error) => {}
                Err(error) => view.remark(&output::cell(&error.to_string())),
            },
        }
    }
}

/// The old list is shown until a new one is whole.
fn apply(event: Event<DynamicObject>, fleet: &mut Fleet, relisted: &mut Fleet) {
    match event {
        Event::Apply(object) => fleet.put(&object),
        Event::Delete(object) => fleet.remove(&object),
        Event::Init => *relisted = Fleet::default(),
        Event::InitApply(object) => relisted.put(&object),
        Event::InitDone => *fleet = mem::take(relisted),
    }
}

impl View {
    fn show(&mut self, fleet: &Fleet, arguments: &Arguments, place: Option<&str>) -> Result<Reader, output::Error> {
        let now = Timestamp::now();
        match self {
            Self::Screen(screen) => {
                screen.show(&Report::of(fleet, now), place);
                Ok(Reader::Listening)
            }
            Self::Lines(shown) => {
                let lines = Lines::of(fleet, now);
                let news = match shown.as_ref() {
                    Some(earlier) => lines.since(earlier, place, now),
                    None => text::render(&Report::of(fleet, now), place, &arguments.cluster, now) + "\n",
                };
                *shown = Some(lines);
                output::print_styled(&news)
            }
            Self::Json(shown) => {
                let report = Report::of(fleet, now);
                if shown.as_deref() == Some(&report) {
                    return Ok(Reader::Listening);
                }
                arguments.output.print(shown.insert(Box::new(report)), |_| String::new())
            }
        }
    }

    fn remark(&self, failure: &str) {
        let words = format!("{:.0} what is shown may be out of date; trying again: {failure}", Timestamp::now());
        match self {
            Self::Screen(screen) => screen.remark(&words),
            Self::Lines(_) | Self::Json(_) => output::remark(words),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::cluster::host_kind;

    #[test]
    fn a_new_list_replaces_the_old_only_when_it_is_whole() {
        let host = |name: &str| DynamicObject::new(name, &host_kind());
        let (mut fleet, mut relisted) = (Fleet::default(), Fleet::default());
        let mut after = |event| {
            apply(event, &mut fleet, &mut relisted);
            fleet.hosts().map(|host| host.name.name.as_str()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(after(Event::Apply(host("old"))), "old");
        for event in [Event::Init, Event::InitApply(host("half")), Event::Init, Event::InitApply(host("new"))] {
            assert_eq!(after(event), "old");
        }
        assert_eq!(after(Event::InitDone), "new");
        assert_eq!(after(Event::Delete(host("new"))), "");
    }
}
