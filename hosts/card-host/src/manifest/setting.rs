//! What the user can set on a card.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Text, is_color};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    pub key: String,
    pub r#type: SettingType,
    pub label: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(default)]
    pub required: bool,
    #[serde(default)]
    pub scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// For the form. A value need not be a multiple of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SettingType {
    String,
    Text,
    Number,
    Boolean,
    Select,
    Secret,
    Color,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Instance,
    /// Shared by all cards of the package.
    Package,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub value: String,
    pub label: Text,
}

impl Setting {
    pub fn is_secret(&self) -> bool {
        self.r#type == SettingType::Secret
    }

    /// The longest text that it takes, in UTF-16 units.
    fn longest(&self) -> usize {
        self.max_length.unwrap_or(if self.r#type == SettingType::Text { 20_000 } else { 2000 })
    }

    /// Says why the setting cannot have this value. A secret can have none: it is not stored as a value.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let need = |met: bool, what: &str| if met { Ok(()) } else { Err(format!("must be {what}")) };
        match self.r#type {
            SettingType::Secret => Err("is a secret, which only the user can enter".into()),
            SettingType::Boolean => need(value.is_boolean(), "true or false"),
            SettingType::Color => need(value.as_str().is_some_and(is_color), "a colour like #3366ff"),
            SettingType::Select => {
                let values: Vec<&str> = self.options.iter().map(|option| option.value.as_str()).collect();
                need(
                    value.as_str().is_some_and(|value| values.contains(&value)),
                    &format!("one of {values:?}"),
                )
            }
            SettingType::String | SettingType::Text => {
                let length = value.as_str().ok_or("must be a string")?.encode_utf16().count();
                need(length <= self.longest(), &format!("at most {} characters long", self.longest()))
            }
            SettingType::Number => match (value.as_f64().ok_or("must be a number")?, self.min, self.max) {
                (number, Some(min), _) if number < min => Err(format!("must be at least {min}")),
                (number, _, Some(max)) if number > max => Err(format!("must be at most {max}")),
                _ => Ok(()),
            },
        }
    }
}
