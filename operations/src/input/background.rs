//! Reads a pipe or a socket on a thread of its own, so that its source never blocks.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::task::Waker;

const CHUNK_SIZE: usize = 64 << 10;

/// Where nothing has come, reading gives `WouldBlock`, and the waker is woken when something does.
pub struct Background {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Background {
    pub fn new(
        open: impl FnOnce() -> io::Result<Box<dyn Read>> + Send + 'static,
        waker: Waker,
    ) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(4);
        std::thread::Builder::new().name("pondskater-input".into()).spawn(move || {
            let send = |chunk| sender.send(chunk).inspect(|()| waker.wake_by_ref()).is_ok();
            let pump = || {
                let (mut bytes, mut buffer) = (open()?, vec![0; CHUNK_SIZE]);
                loop {
                    match bytes.read(&mut buffer) {
                        Err(error) if error.kind() == ErrorKind::Interrupted => {}
                        Ok(length @ 1..) if send(Ok(buffer[..length].to_vec())) => {}
                        last => return last.map(|_| Vec::new()),
                    }
                }
            };
            send(pump());
        })?;
        Ok(Self { chunks, chunk: Cursor::default() })
    }
}

impl Read for Background {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.chunk = Cursor::new(match self.chunks.try_recv() {
                Ok(chunk) => chunk?,
                Err(TryRecvError::Empty) => return Err(ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => return Err(io::Error::other("its reader has failed")),
            });
        }
        self.chunk.read(buffer)
    }
}
