//! TCP connections for libgit2 that end at a deadline.
//!
//! libgit2's own timeouts bound each wait for data, and it calls us back only between whole packets. A host that
//! yields a byte now and then would hold a fetch for ever. So libgit2 gets its sockets from here, for HTTP, TLS, SSH and
//! Git's protocol alike, and each is shut down at the deadline. The fetch then fails as it does when a host hangs up.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, slice, thread};

thread_local! {
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
}

/// Sets when the connections end that this thread makes from now on.
pub fn set_deadline(deadline: Instant) {
    DEADLINE.set(deadline);
}

fn time_left() -> Duration {
    DEADLINE.get().saturating_duration_since(Instant::now())
}

/// A socket that is shut down when it is dropped, or at the deadline if that is sooner.
struct Connection {
    socket: Arc<TcpStream>,
    _wakes_watchdog_on_drop: mpsc::Sender<Infallible>,
}

impl Connection {
    fn open(host: &str, port: &str) -> io::Result<Self> {
        let port = port.parse().map_err(io::Error::other)?;
        let socket = Arc::new(connect_to_any_address(host, port)?);
        let (sender, dropped) = mpsc::channel();
        let watched = socket.clone();
        let limit = time_left();
        thread::Builder::new().spawn(move || {
            dropped.recv_timeout(limit).ok();
            watched.shutdown(Shutdown::Both).ok();
        })?;
        Ok(Self {
            socket,
            _wakes_watchdog_on_drop: sender,
        })
    }
}

fn connect_to_any_address(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut last_error = io::ErrorKind::AddrNotAvailable.into();
    for address in (host, port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, time_left()) {
            Ok(socket) => return Ok(socket),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

/// `git_stream` of `git2/sys/stream.h`.
#[repr(C)]
struct StreamHeader {
    version: c_int,
    flags: c_uint,
    timeout: c_int,
    connect_timeout: c_int,
    connect: unsafe extern "C" fn(*mut Stream) -> c_int,
    certificate: *const c_void,
    set_proxy: *const c_void,
    read: unsafe extern "C" fn(*mut Stream, *mut u8, usize) -> isize,
    write: unsafe extern "C" fn(*mut Stream, *const u8, usize, c_int) -> isize,
    close: unsafe extern "C" fn(*mut Stream) -> c_int,
    free: unsafe extern "C" fn(*mut Stream),
}

/// Begins as libgit2's private `git_socket_stream` does, since its SSH transport takes `descriptor` from there.
#[repr(C)]
struct Stream {
    header: StreamHeader,
    unused: [*const c_char; 2],
    descriptor: c_int,
    host: String,
    port: String,
    connection: Option<Connection>,
}

impl Stream {
    /// Reads or writes, and gives the count of bytes or libgit2's code for an error.
    fn transfer(&self, mut operation: impl FnMut(&TcpStream) -> io::Result<usize>) -> isize {
        let Some(connection) = &self.connection else {
            return fail("the connection is closed") as isize;
        };
        loop {
            match operation(&connection.socket) {
                // Our own shutdown must not pass for the end of the host's answer.
                _ if time_left().is_zero() => return fail("timed out") as isize,
                Ok(count) => return count as isize,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return fail(&format!("the connection failed: {error}")) as isize,
            }
        }
    }
}

/// `git_stream_registration` of `git2/sys/stream.h`.
#[repr(C)]
struct Registration {
    version: c_int,
    init: unsafe extern "C" fn(*mut *mut c_void, *const c_char, *const c_char) -> c_int,
    wrap: *const c_void,
}

const GIT_STREAM_VERSION: c_int = 1;
const GIT_STREAM_STANDARD: c_uint = 1;

unsafe extern "C" {
    fn git_stream_register(kind: c_uint, registration: *const Registration) -> c_int;
}

/// Whether the linked libgit2 is of the series whose private layout `Stream` copies.
fn is_layout_known() -> bool {
    matches!(git2::Version::get().libgit2_version(), (1, 9, _))
}

/// Makes libgit2 use these connections.
pub fn register() -> Result<(), &'static str> {
    if !is_layout_known() {
        return Err("this build has a version of libgit2 other than 1.9");
    }
    libgit2_sys::init();
    let registration = Registration {
        version: GIT_STREAM_VERSION,
        init,
        wrap: ptr::null(),
    };
    // SAFETY: libgit2 copies the registration under its own lock. It calls `wrap` only for TLS streams.
    match unsafe { git_stream_register(GIT_STREAM_STANDARD, &registration) } {
        0 => Ok(()),
        _ => Err("libgit2 refused our sockets"),
    }
}

fn fail(message: &str) -> c_int {
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: libgit2 copies the string.
    unsafe { libgit2_sys::git_error_set_str(libgit2_sys::GIT_ERROR_NET as _, message.as_ptr()) };
    -1
}

unsafe extern "C" fn init(
    out: *mut *mut c_void,
    host: *const c_char,
    port: *const c_char,
) -> c_int {
    if host.is_null() || port.is_null() {
        return fail("the address lacks a host or a port");
    }
    // SAFETY: both are C strings that outlast this call.
    let [host, port] = [host, port].map(|text| unsafe { CStr::from_ptr(text) });
    let stream = Box::new(Stream {
        header: StreamHeader {
            version: GIT_STREAM_VERSION,
            // Neither encrypted nor able to proxy, so `certificate` and `set_proxy` are never called.
            flags: 0,
            timeout: 0,
            connect_timeout: 0,
            connect,
            certificate: ptr::null(),
            set_proxy: ptr::null(),
            read,
            write,
            close,
            free,
        },
        unused: [ptr::null(); 2],
        descriptor: -1,
        host: host.to_string_lossy().into_owned(),
        port: port.to_string_lossy().into_owned(),
        connection: None,
    });
    // SAFETY: `out` is where libgit2 wants the stream, which it owns until it calls `free`.
    unsafe { out.write(Box::into_raw(stream).cast()) };
    0
}

unsafe extern "C" fn connect(stream: *mut Stream) -> c_int {
    // SAFETY: libgit2 passes what `init` made, and makes one call at a time.
    let stream = unsafe { &mut *stream };
    match Connection::open(&stream.host, &stream.port) {
        Ok(connection) => {
            stream.descriptor = connection.socket.as_raw_fd();
            stream.connection = Some(connection);
            0
        }
        Err(error) => fail(&format!("failed to connect to {}: {error}", stream.host)),
    }
}

unsafe extern "C" fn read(stream: *mut Stream, data: *mut u8, length: usize) -> isize {
    // SAFETY: as in `connect`.
    let stream = unsafe { &*stream };
    // SAFETY: `data` has room for `length` bytes, which are initialised before a slice is made of them.
    let buffer = unsafe {
        data.write_bytes(0, length);
        slice::from_raw_parts_mut(data, length)
    };
    stream.transfer(|mut socket| socket.read(buffer))
}

unsafe extern "C" fn write(
    stream: *mut Stream,
    data: *const u8,
    length: usize,
    _flags: c_int,
) -> isize {
    // SAFETY: as in `connect`.
    let stream = unsafe { &*stream };
    // SAFETY: `data` holds `length` bytes.
    let bytes = unsafe { slice::from_raw_parts(data, length) };
    stream.transfer(|mut socket| socket.write(bytes))
}

unsafe extern "C" fn close(stream: *mut Stream) -> c_int {
    // SAFETY: as in `connect`.
    let stream = unsafe { &mut *stream };
    stream.descriptor = -1;
    stream.connection = None;
    0
}

unsafe extern "C" fn free(stream: *mut Stream) {
    // SAFETY: `init` made it from a box, and this is libgit2's last use of it.
    drop(unsafe { Box::from_raw(stream) });
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_private_layout_is_of_the_linked_libgit2() {
        assert!(
            super::is_layout_known(),
            "compare `Stream` with `git_socket_stream` in libgit2's streams/socket.h, then allow the new version"
        );
    }
}
