//! One community card's JavaScript.
