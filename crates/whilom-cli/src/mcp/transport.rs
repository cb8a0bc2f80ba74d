//! Standard input and output, with no number rounded on the way in or out.
//!
//! rmcp hands a tool its arguments as a parsed tree, in which a long number is already a rounded float.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use rmcp::RoleServer;
use rmcp::model::{JsonRpcMessage, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufRead, AsyncRead, BufReader, ReadBuf, Stdin, Stdout};

/// The text of a call's `arguments`, which its request has as an extension.
#[derive(Clone, Default, Deserialize)]
pub struct Verbatim {
    pub arguments: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Message {
    params: Verbatim,
}

pub struct Stdio {
    inner: AsyncRwTransport<RoleServer, LineReader, Stdout>,
    line: LastLine,
}

impl Stdio {
    pub fn new() -> Self {
        let line = LastLine::default();
        let reader = LineReader { input: BufReader::new(tokio::io::stdin()), line: line.clone() };
        Self { inner: AsyncRwTransport::new(reader, tokio::io::stdout()), line }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    #[allow(clippy::manual_async_fn, reason = "an `async fn` would borrow `self`, and the future must not")]
    fn send(&mut self, item: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        async { tokio::task::spawn_blocking(move || write(&item)).await? }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = self.inner.receive().await?;
        let line = std::mem::take(&mut *self.line.lock());
        if let Ok(Message { params }) = serde_json::from_slice(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line)) {
            message.insert_extension(params);
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

/// Writes a message as one line. A tool's text is JSON, and goes in the place of its empty structured content too.
fn write(message: &TxJsonRpcMessage<RoleServer>) -> io::Result<()> {
    // No string in the line can have this, since the quotes in a string are escaped.
    const KEY: &str = r#""structuredContent":"#;
    let line = serde_json::to_string(message)? + "\n";
    let pieces = if let JsonRpcMessage::Response(response) = message
        && let ServerResult::CallToolResult(result) = &response.result
        && let Some(block) = result.content.first().and_then(|block| block.as_text())
        && let Some((before, after)) = line.split_once(&format!("{KEY}{{}}"))
    {
        vec![before, KEY, &block.text, after]
    } else {
        vec![line.as_str()]
    };
    let mut out = io::stdout().lock();
    pieces.into_iter().try_for_each(|piece| out.write_all(piece.as_bytes()))
}

/// The line that was read last, or as much of it as has been read.
#[derive(Clone, Default)]
struct LastLine(Arc<Mutex<Vec<u8>>>);

impl LastLine {
    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Never reads past the end of a line, so that the last line is that of the message which rmcp has just parsed.
struct LineReader {
    input: BufReader<Stdin>,
    line: LastLine,
}

impl AsyncRead for LineReader {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let Self { input, line } = self.get_mut();
        let available = ready!(Pin::new(&mut *input).poll_fill_buf(context))?;
        let piece = available.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let length = piece.len().min(out.remaining());
        let mut line = line.lock();
        // rmcp refuses a line that is too long, so none needs to be kept.
        if line.ends_with(b"\n") || line.len() > DEFAULT_MAX_LINE_LENGTH {
            line.clear();
        }
        line.extend_from_slice(&piece[..length]);
        out.put_slice(&piece[..length]);
        Pin::new(input).consume(length);
        Poll::Ready(Ok(()))
    }
}
