//! The `contains` option: a substring of the value.

use std::borrow::Cow;

use memchr::memmem::Finder;

use crate::decode::json::unescape;
use crate::encode::{Content, text};

pub struct Contains(Finder<'static>);

impl Contains {
    pub fn new(needle: &str) -> Self {
        Self(Finder::new(needle).into_owned())
    }

    /// The answer, if the stored bytes settle it without being decoded. An escape or a line break might hide
    /// the substring.
    #[inline]
    pub fn in_verbatim(&self, stored: &[u8]) -> Option<bool> {
        let found = self.is_in(stored);
        (found || memchr::memchr3(b'\\', b'\n', b'\t', stored).is_none()).then_some(found)
    }

    /// `Müller` is found in JSON that spells it `M\u00fcller`. Bytes are searched as they are, since any
    /// short text turns up in enough base64 by chance, unless base64 was asked for.
    pub fn in_content(&self, content: Content) -> bool {
        match content {
            Content::Null => false,
            Content::Exact(bytes) => self.is_in(bytes),
            Content::Json(json) => {
                self.is_in(json) || matches!(unescape(json), Cow::Owned(plain) if self.is_in(&plain))
            }
            Content::Base64(bytes) => {
                let mut shown = Vec::new();
                text::base64(bytes, &mut shown);
                self.is_in(&shown[1..shown.len() - 1])
            }
        }
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.find(bytes).is_some()
    }
}
