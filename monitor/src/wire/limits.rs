//! What both ends of a connection must agree on.

pub(super) const FORMAT: u16 = 1;
/// The longest frame, without its length prefix.
pub(crate) const MAX_FRAME: usize = 4 << 20;
/// The longest hello or reply. It keeps a stranger from being buffered.
pub(crate) const MAX_SHORT_FRAME: usize = 4 << 10;
/// The most sections, intents or announcements that a reporter puts into one frame.
pub(crate) const MAX_ITEMS: usize = 150_000;
/// The most attempts that one client may have open. With markers, each lock of a hub is one.
pub(crate) const MAX_OPEN_ATTEMPTS: usize = MAX_ITEMS;
