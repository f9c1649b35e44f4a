//! One thing that needs attention.

use hooktrail_core::words;
use schemars::JsonSchema;
use serde::Serialize;

words! {
    pub enum Gravity {
        /// Somebody is wanted, and nothing is wrong.
        Info = "info",
        Warning = "warning",
        Critical = "critical",
    }
}

words! {
    /// Among concerns of one gravity, this is their order.
    pub enum Kind {
        LogNotWhole = "log-not-whole",
        CannotWrite = "cannot-write",
        CriticalFindings = "critical-findings",
        Unchecked = "unchecked",
        FailedOpen = "failed-open",
        ExportLost = "export-lost",
        ChannelFailing = "channel-failing",
        JobFailing = "job-failing",
        ReloadRefused = "reload-refused",
        HighFindings = "high-findings",
        Unrecorded = "unrecorded",
        HooksOff = "hooks-off",
        RequiredHooks = "required-hooks",
        BrokenGuards = "broken-guards",
        NotReporting = "not-reporting",
        ExportFailing = "export-failing",
        FollowerBehind = "follower-behind",
        NotAnalysed = "not-analysed",
        RulesSkipped = "rules-skipped",
        RetentionHeld = "retention-held",
        ExportBehind = "export-behind",
        DeviceGaps = "device-gaps",
        Waiting = "waiting",
    }
}

impl Kind {
    pub fn gravity(self) -> Gravity {
        match self {
            Self::LogNotWhole
            | Self::CannotWrite
            | Self::JobFailing
            | Self::CriticalFindings
            | Self::Unchecked
            | Self::FailedOpen
            | Self::ExportLost
            | Self::ChannelFailing => Gravity::Critical,
            Self::HighFindings
            | Self::ReloadRefused
            | Self::RulesSkipped
            | Self::Unrecorded
            | Self::HooksOff
            | Self::RequiredHooks
            | Self::BrokenGuards
            | Self::NotReporting
            | Self::ExportFailing
            | Self::FollowerBehind
            | Self::NotAnalysed
            | Self::RetentionHeld
            | Self::ExportBehind
            | Self::DeviceGaps => Gravity::Warning,
            Self::Waiting => Gravity::Info,
        }
    }
}

/// Something that needs attention.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Concern {
    pub kind: Kind,
    pub severity: Gravity,
    /// The export, channel, follower or job that it is about. It comes from the config or the code,
    /// never from an agent, so it is fit for a metric's label.
    pub name: Option<String>,
    /// How many findings, devices, records or the like. Never 0 in a list.
    pub count: i64,
    pub title: String,
    pub explanation: String,
    /// The page that tells more.
    pub path: Option<String>,
}

impl Concern {
    pub(super) fn new(kind: Kind, count: i64, title: String, explanation: impl ToString) -> Self {
        let (severity, explanation) = (kind.gravity(), explanation.to_string());
        Self { kind, severity, name: None, count, title, explanation, path: None }
    }

    pub(super) fn about(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    pub(super) fn shown_at(self, path: impl ToString) -> Self {
        Self { path: Some(path.to_string()), ..self }
    }

    pub(super) fn unchecked(subject: &str) -> Self {
        let explanation =
            "The database failed or took too long. The collector's log has the cause.";
        Self::new(Kind::Unchecked, 1, format!("Could not check {subject}"), explanation)
            .about(subject)
    }

    /// The class that colours it on a page.
    pub fn tone(&self) -> &'static str {
        match self.severity {
            Gravity::Critical => "bad",
            Gravity::Warning => "warn",
            Gravity::Info => "plain",
        }
    }
}
