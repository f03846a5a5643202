//! Text for people, in up to three languages.

use serde::{Deserialize, Serialize};
use unicode_general_category::{GeneralCategory, get_general_category};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Plain(String),
    Localized {
        en: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        ru: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        zh: Option<String>,
    },
}

impl Text {
    /// The text in `language` (`en`, `ru` or `zh`), or else in English.
    pub fn get(&self, language: &str) -> &str {
        match (self, language) {
            (Self::Localized { ru: Some(text), .. }, "ru")
            | (Self::Localized { zh: Some(text), .. }, "zh") => text,
            (Self::Plain(text) | Self::Localized { en: text, .. }, _) => text,
        }
    }

    pub fn en(&self) -> &str {
        self.get("en")
    }

    /// Each wording, with what it adds to the text's JSON pointer.
    pub(super) fn wordings(&self) -> Vec<(&'static str, &str)> {
        match self {
            Self::Plain(text) => vec![("", text)],
            Self::Localized { en, ru, zh } => [("/en", Some(en)), ("/ru", ru.as_ref()), ("/zh", zh.as_ref())]
                .into_iter()
                .filter_map(|(step, text)| Some((step, text?.as_str())))
                .collect(),
        }
    }
}

/// The first character that could hide or reorder what a reader sees. `prose` may have tabs and line feeds.
pub(super) fn unseen(text: &str, prose: bool) -> Option<char> {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    text.chars()
        .filter(|c| !(prose && matches!(c, '\t' | '\n')))
        .find(|c| matches!(get_general_category(*c), Control | Format | LineSeparator | ParagraphSeparator))
}
