//! Keeps a Windows machine from sleeping.

use std::sync::mpsc;

use laneway_core::model::Vars;
use windows_sys::Win32::System::Power::{ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState};

/// Keeps the machine awake, if it can, until the future is dropped or this process dies. It never resolves.
#[expect(unsafe_code, reason = "the standard library does not wrap this call")]
pub async fn keep_awake(_env: &Vars) {
    let (_sender, receiver) = mpsc::channel::<()>();
    // The request belongs to a thread, and ends with it. The thread ends when the sender is dropped.
    let _ = std::thread::Builder::new().spawn(move || {
        // SAFETY: the call takes only flags.
        unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
        let _ = receiver.recv();
    });
    std::future::pending().await
}
