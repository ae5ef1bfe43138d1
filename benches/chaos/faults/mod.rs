//! What goes wrong.

pub mod api_server;
pub mod bmc;
pub mod controller;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Kill,
    CleanStop,
    Freeze,
    ApiRestart,
    ExpiredWatch,
    ApiThrottle,
    BmcThrottle,
    BmcReboot,
    BmcHang,
    LostSession,
    LostAnswer,
}

impl Trouble {
    /// Says what is counted.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kill => "Leaders killed",
            Self::CleanStop => "Leaders stopped cleanly",
            Self::Freeze => "Leaders frozen past their lease",
            Self::ApiRestart => "API server restarts",
            Self::ExpiredWatch => "Watches that expired (410)",
            Self::ApiThrottle => "429s from the API server",
            Self::BmcThrottle => "429s from BMCs",
            Self::BmcReboot => "BMC reboots that cost a session",
            Self::BmcHang => "Requests on which a BMC hung",
            Self::LostSession => "Sessions that a BMC dropped",
            Self::LostAnswer => "Writes that a BMC performed and did not answer",
        }
    }
}
