//! The few fields of pb0 and ad1 that lead to a metadata value. Clocks and errors stay as bytes,
//! so that they are written back exactly.

use prost::Message;

use super::{CLUSTER_KEY, METADATA_STORE};

const LENGTH_BYTES: usize = 4;
const GET: i32 = 0;
const GET_ALL: i32 = 1;
const ADMIN_GET_METADATA: i32 = 0;

#[derive(Message)]
struct DataRequest {
    #[prost(int32, tag = 1)]
    kind: i32,
    #[prost(bytes, tag = 3)]
    store: Vec<u8>,
    #[prost(message, tag = 4)]
    get: Option<Keys>,
    #[prost(message, tag = 5)]
    get_all: Option<Keys>,
}

#[derive(Message)]
struct AdminRequest {
    #[prost(int32, tag = 1)]
    kind: i32,
    #[prost(message, tag = 2)]
    get_metadata: Option<Keys>,
}

#[derive(Message)]
struct Keys {
    #[prost(bytes, repeated, tag = 1)]
    keys: Vec<Vec<u8>>,
}

/// The reply to a get, and to the admin port's get of metadata.
#[derive(Message)]
struct GetReply {
    #[prost(message, repeated, tag = 1)]
    versions: Vec<Version>,
    #[prost(bytes, optional, tag = 2)]
    error: Option<Vec<u8>>,
}

#[derive(Message)]
struct GetAllReply {
    #[prost(message, repeated, tag = 1)]
    entries: Vec<Entry>,
    #[prost(bytes, optional, tag = 2)]
    error: Option<Vec<u8>>,
}

#[derive(Message)]
struct Entry {
    #[prost(bytes, required, tag = 1)]
    key: Vec<u8>,
    #[prost(message, repeated, tag = 2)]
    versions: Vec<Version>,
}

#[derive(Message)]
struct Version {
    #[prost(bytes, required, tag = 1)]
    value: Vec<u8>,
    #[prost(bytes, optional, tag = 2)]
    clock: Option<Vec<u8>>,
}

/// The layout of a reply that holds `cluster.xml`. Its functions take and give whole frames.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Get,
    GetAll,
}

impl Shape {
    /// `None` unless the request asks for `cluster.xml`.
    pub fn of_data_request(frame: &[u8]) -> Option<Self> {
        let request: DataRequest = decode(frame)?;
        match request.kind {
            _ if request.store != METADATA_STORE => None,
            GET => request.get?.name_the_cluster().then_some(Self::Get),
            GET_ALL => request.get_all?.name_the_cluster().then_some(Self::GetAll),
            _ => None,
        }
    }

    /// `None` unless the request asks for `cluster.xml`.
    pub fn of_admin_request(frame: &[u8]) -> Option<Self> {
        let request: AdminRequest = decode(frame)?;
        let asks = request.kind == ADMIN_GET_METADATA && request.get_metadata?.name_the_cluster();
        asks.then_some(Self::Get)
    }

    /// `replace` is given each key and value, and returns `None` to keep the value. The answer is
    /// `None` if nothing changed.
    pub fn replace_values(
        self,
        frame: &[u8],
        replace: impl Fn(&[u8], &[u8]) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let mut changed = false;
        let mut replace_all = |key: &[u8], versions: &mut [Version]| {
            for version in versions {
                if let Some(value) = replace(key, &version.value) {
                    (version.value, changed) = (value, true);
                }
            }
        };
        let body = match self {
            Self::Get => {
                let mut reply: GetReply = decode(frame)?;
                replace_all(CLUSTER_KEY, &mut reply.versions);
                reply.encode_to_vec()
            }
            Self::GetAll => {
                let mut reply: GetAllReply = decode(frame)?;
                reply
                    .entries
                    .iter_mut()
                    .for_each(|entry| replace_all(&entry.key, &mut entry.versions));
                reply.encode_to_vec()
            }
        };
        let length = i32::try_from(body.len()).ok()?.to_be_bytes();
        changed.then(|| [&length[..], &body].concat())
    }
}

impl Keys {
    fn name_the_cluster(&self) -> bool {
        self.keys.iter().any(|key| key == CLUSTER_KEY)
    }
}

fn decode<M: Message + Default>(frame: &[u8]) -> Option<M> {
    M::decode(frame.get(LENGTH_BYTES..)?).ok()
}
