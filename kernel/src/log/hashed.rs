//! Hashing a large content before it reaches the router, which would stand still meanwhile.

use bytes::Bytes;
use ring::digest::{Context, SHA256};

/// So much is hashed before other tasks get a turn.
const PIECE: usize = 64 << 10;

pub(crate) struct Hashed {
    content: Bytes,
    sha256: String,
}

impl Hashed {
    /// `None` for a content so small that the router may hash it.
    pub(crate) async fn if_large(content: &Bytes) -> Option<Self> {
        if content.len() <= PIECE {
            return None;
        }
        let mut hasher = Context::new(&SHA256);
        for piece in content.chunks(PIECE) {
            hasher.update(piece);
            tokio::task::yield_now().await;
        }
        Some(Self { content: content.clone(), sha256: hex::encode(hasher.finish()) })
    }

    /// The hash, if these are the very bytes that were hashed. A masked copy is not.
    pub(super) fn of(&self, content: &[u8]) -> Option<String> {
        std::ptr::eq(&self.content[..], content).then(|| self.sha256.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_hash_is_of_the_whole_and_fits_no_other_bytes() {
        let content = Bytes::from_iter((0..3 * PIECE + 1).map(|at| (at % 251) as u8));
        let hashed = Hashed::if_large(&content).await.unwrap();
        assert_eq!(hashed.of(&content), Some(crate::log::chain::sha256(&content)));
        assert_eq!(hashed.of(&content[..PIECE]), None);
        assert_eq!(hashed.of(&vec![0; content.len()]), None);
    }
}
