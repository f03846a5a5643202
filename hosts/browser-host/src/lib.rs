//! The driver of one Chromium.
