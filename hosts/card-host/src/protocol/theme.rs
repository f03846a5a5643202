//! The 39 theme tokens that cards style themselves with, in both schemes.

use serde_json::{Map, Value, json};

/// The tokens that share a value, and that value in the dark scheme and in the light one.
const TOKENS: &[(&str, &str, &str)] = &[
    ("background", "oklch(12% 0.005 286)", "oklch(97% 0.001 286)"),
    ("background-secondary", "oklch(16% 0.005 286)", "oklch(94% 0.002 286)"),
    ("background-tertiary", "oklch(20% 0.005 286)", "oklch(91% 0.003 286)"),
    ("surface overlay field-background", "oklch(21% 0.006 286)", "oklch(100% 0 0)"),
    ("surface-secondary", "oklch(26% 0.004 286)", "oklch(95% 0.001 286)"),
    ("surface-tertiary", "oklch(27% 0.003 286)", "oklch(93% 0.002 286)"),
    ("default", "oklch(27% 0.006 286)", "oklch(93% 0.002 286)"),
    (
        "foreground link default-foreground surface-foreground surface-secondary-foreground \
         surface-tertiary-foreground overlay-foreground field-foreground",
        "oklch(99% 0 0)",
        "oklch(21% 0.006 286)",
    ),
    ("muted field-placeholder", "oklch(70% 0.015 286)", "oklch(50% 0.015 286)"),
    ("accent focus", "oklch(62% 0.195 254)", "oklch(55% 0.195 254)"),
    ("accent-soft", "oklch(62% 0.195 254 / 15%)", "oklch(55% 0.195 254 / 12%)"),
    ("accent-soft-foreground", "oklch(73% 0.14 254)", "oklch(48% 0.17 254)"),
    ("accent-foreground danger-foreground", "oklch(99% 0 0)", "oklch(99% 0 0)"),
    ("success", "oklch(73% 0.19 151)", "oklch(52% 0.14 151)"),
    ("success-soft", "oklch(73% 0.19 151 / 15%)", "oklch(52% 0.14 151 / 12%)"),
    ("warning", "oklch(82% 0.14 76)", "oklch(55% 0.12 70)"),
    ("warning-soft", "oklch(82% 0.14 76 / 15%)", "oklch(55% 0.12 70 / 12%)"),
    ("success-foreground warning-foreground", "oklch(21% 0.006 286)", "oklch(99% 0 0)"),
    ("danger", "oklch(59% 0.197 25)", "oklch(55% 0.2 25)"),
    ("danger-soft", "oklch(59% 0.197 25 / 15%)", "oklch(55% 0.2 25 / 12%)"),
    ("border", "oklch(28% 0.006 286)", "oklch(89% 0.004 286)"),
    ("border-secondary", "oklch(38% 0.005 286)", "oklch(80% 0.005 286)"),
    ("separator", "oklch(25% 0.006 286)", "oklch(92% 0.004 286)"),
    ("field-border", "transparent", "oklch(89% 0.004 286)"),
    ("radius", "0.5rem", "0.5rem"),
    ("field-radius", "0.75rem", "0.75rem"),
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
