//! Brings a server of the user's machine to the same port of a sandbox's own loopback.
//!
//! This runs inside the sandbox, and goes through the sandbox's proxy like any other command. So it gives the job
//! nothing that the proxy does not allow.

use std::{io, net::Ipv4Addr};

use base64::{Engine, prelude::BASE64_STANDARD};
use laneway_core::model::NetworkHost;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use url::Url;

/// Listens on the port of each of `hosts` that is free. The tasks run for as long as connections can be taken.
pub async fn listen(hosts: Vec<NetworkHost>, proxy: &str) -> io::Result<JoinSet<()>> {
    let proxy = Url::parse(proxy).map_err(io::Error::other)?;
    let mut tasks = JoinSet::new();
    for host in hosts {
        let address = host.name().parse().unwrap_or(Ipv4Addr::LOCALHOST);
        let Some(port) = host.local_port() else { continue };
        if let Ok(listener) = TcpListener::bind((address, port)).await {
            tasks.spawn(serve(listener, host, proxy.clone()));
        }
    }
    Ok(tasks)
}

async fn serve(listener: TcpListener, host: NetworkHost, proxy: Url) {
    while let Ok((client, _)) = listener.accept().await {
        // A failure closes the connection, which is all that its client can be told.
        tokio::spawn(tunnel(client, host.clone(), proxy.clone()));
    }
}

async fn tunnel(mut client: TcpStream, host: NetworkHost, proxy: Url) -> io::Result<()> {
    let server = TcpStream::connect(&*proxy.socket_addrs(|| None)?).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let mut server = BufReader::new(server);
    let login =
        BASE64_STANDARD.encode(format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default()));
    let request =
        format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\nProxy-Authorization: Basic {login}\r\n\r\n");
    server.write_all(request.as_bytes()).await?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && server.read_line(&mut head).await? > 0 {}
    if head.split(' ').nth(1) != Some("200") {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}
