//! The native scanner and decoder agree on where a message ends, however it is cut into chunks.

#![no_main]

use voldemort_proto::native::{Malformed, Request, Scanner, Version, replace_values};

fn end(scanner: &Scanner, bytes: &[u8]) -> Result<Option<usize>, Malformed> {
    let whole = scanner.clone().feed(bytes);
    let mut scanner = scanner.clone();
    for (index, &byte) in bytes.iter().enumerate() {
        let expected = match scanner.feed(&[byte]) {
            Ok(None) => continue,
            Ok(Some(used)) => Ok(Some(index + used)),
            Err(error) => Err(error),
        };
        assert_eq!(whole, expected);
        return whole;
    }
    assert_eq!(whole, Ok(None));
    whole
}

// The input is a handshake, a request and its reply.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((code, bytes)) = input.split_first_chunk() else { return };
    let Some(version) = Version::from_handshake(code) else { return };
    let Ok(Some(length)) = end(&Scanner::request(version), bytes) else {
        return assert!(Request::decode(version, bytes).is_err());
    };
    let (request, reply) = bytes.split_at(length);
    let request = match Request::decode(version, request) {
        Ok(request) => request,
        // The scanner does not look inside a clock.
        Err(error) => return assert!(matches!(error, Malformed::Clock | Malformed::Truncated)),
    };
    let scanner = Scanner::reply(request.operation());
    let reply = &reply[..end(&scanner, reply).ok().flatten().unwrap_or(reply.len())];
    if let Ok(replaced) = replace_values(&request, reply, |_, value| Some(value.repeat(2)))
        && replaced != reply
    {
        assert_eq!(end(&scanner, &replaced), Ok(Some(replaced.len())));
    }
});
