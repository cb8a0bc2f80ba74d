//! Refuses an XML file whose entities expand without bound. The parser expands them as it meets them, and has no limit.

use std::io::{self, Cursor, Read};

use foldhash::HashMap;
use whilom_core::{Error, ErrorCode, Result};

use crate::scan::chunks::io_error;

/// How much of a file is searched for entities, which are declared before its first element.
const HEAD_BYTES: u64 = 1 << 20;

/// RDF/XML has entities for the starts of IRIs, which are far shorter than this.
const LONGEST_ENTITY: usize = 4096;

const DECLARATION: &str = "<!ENTITY";

/// The same input, unless it declares an entity that is too long.
pub(super) fn checked(mut input: impl Read) -> Result<impl Read> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(io_error)?;
    let (text, mut lengths) = (String::from_utf8_lossy(&head), HashMap::<&str, usize>::default());
    for declaration in text.split(DECLARATION).skip(1) {
        let mut parts = declaration.split('"');
        let name = parts.next().and_then(|name| name.split_whitespace().next_back()).unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let inner = value.split('&').skip(1).filter_map(|rest| lengths.get(rest.split_once(';')?.0));
        let length = value.len() + inner.sum::<usize>();
        if length > LONGEST_ENTITY || (parts.next().is_none() && head.len() as u64 == HEAD_BYTES) {
            let message = format!("an XML entity expands to over {LONGEST_ENTITY} bytes; write its text in its place");
            return Err(Error::new(ErrorCode::Limit, message));
        }
        lengths.insert(name, length);
    }
    let recent = head[head.len().saturating_sub(DECLARATION.len() - 1)..].to_vec();
    Ok(Cursor::new(head).chain(NoEntities { input, recent }))
}

/// The rest of a file, which fails as [`io::ErrorKind::FileTooLarge`] where it declares an entity.
struct NoEntities<R> {
    input: R,
    /// The last bytes that were read, in which a declaration may have started.
    recent: Vec<u8>,
}

impl<R: Read> Read for NoEntities<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.recent.extend_from_slice(&buffer[..count]);
        if memchr::memmem::find(&self.recent, DECLARATION.as_bytes()).is_some() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.recent.drain(..self.recent.len().saturating_sub(DECLARATION.len() - 1));
        Ok(count)
    }
}
