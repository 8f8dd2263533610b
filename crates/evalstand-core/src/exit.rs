//! [`Exit`]: the exit codes, named in one place.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// How a command ends. Later ones outrank earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Everything was measured and met its bar.
    #[default]
    Passed,
    /// A drop beyond the tolerance that the data cannot tell from noise.
    Inconclusive,
    /// Quality fell short.
    Failed,
    /// Something was not measured.
    NotMeasured,
    /// Refused before anything ran.
    Refused,
    /// Ctrl-C or a signal.
    Interrupted,
}

impl Exit {
    /// The process's exit code.
    pub fn code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::NotMeasured => 2,
            Self::Inconclusive => 3,
            Self::Refused => 4,
            Self::Interrupted => 130,
        }
    }

    /// The word that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Failed => "Failed",
            Self::NotMeasured => "Not measured",
            Self::Inconclusive => "Inconclusive",
            Self::Refused => "Refused",
            Self::Interrupted => "Interrupted",
        }
    }
}

impl<'de> Deserialize<'de> for Exit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = u8::deserialize(deserializer)?;
        [Self::Passed, Self::Inconclusive, Self::Failed, Self::NotMeasured, Self::Refused, Self::Interrupted]
            .into_iter()
            .find(|exit| exit.code() == code)
            .ok_or_else(|| de::Error::custom(format!("{code} is no exit code")))
    }
}

impl Serialize for Exit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(self.code())
    }
}
