//! The 39 theme tokens that cards style themselves with, in both schemes.

use serde_json::{Map, Value, json};

/// The tokens that share a value, and that value in the dark scheme and in the light one. The colours are those of
/// ui/src/styles/tokens.css, so that a card looks at home on the canvas.
const TOKENS: &[(&str, &str, &str)] = &[
    ("background surface field-background", "#19191d", "#ffffff"),
    ("background-secondary surface-secondary", "#202025", "#f6f6f8"),
    ("background-tertiary surface-tertiary default", "#29292f", "#ededf1"),
    ("overlay", "#202025", "#ffffff"),
    (
        "foreground default-foreground surface-foreground surface-secondary-foreground \
         surface-tertiary-foreground overlay-foreground field-foreground",
        "#ececf1",
        "#1b1b22",
    ),
    ("muted field-placeholder", "#9d9dab", "#62626f"),
    ("accent focus", "#625ee6", "#5753d8"),
    ("accent-soft", "#25244a", "#eeeefd"),
    ("accent-soft-foreground link", "#a5a3fb", "#4e4acb"),
    ("accent-foreground", "#ffffff", "#ffffff"),
    ("success", "#58cf93", "#17764a"),
    ("success-soft", "#15291f", "#e5f6ec"),
    ("warning", "#f0b851", "#8f5700"),
    ("warning-soft", "#2f2512", "#fdf3dc"),
    ("danger", "#ff8b8f", "#c22b35"),
    ("danger-soft", "#36191c", "#fdeded"),
    ("success-foreground warning-foreground danger-foreground", "#19191d", "#ffffff"),
    ("border separator", "#29292f", "#e4e4e9"),
    ("border-secondary field-border", "#3c3c45", "#cfcfd7"),
    ("radius", "0.5rem", "0.5rem"),
    ("field-radius", "0.375rem", "0.375rem"),
];

pub(super) fn theme(is_light: bool) -> Value {
    let tokens = TOKENS.iter().flat_map(|(names, dark, light)| {
        names.split_whitespace().map(move |name| (name.into(), json!(if is_light { light } else { dark })))
    });
    json!({
        "scheme": if is_light { "light" } else { "dark" },
        "tokens": tokens.collect::<Map<_, _>>(),
        "fontSans": "ui-sans-serif, system-ui, \"Segoe UI\", Roboto, Arial, sans-serif",
        "fontMono": "ui-monospace, Menlo, Consolas, monospace",
    })
}
