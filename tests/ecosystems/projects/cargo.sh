# A workspace whose test runs its binary by a path that is compiled in.
mkdir -p crates/shop/src crates/shop/tests
echo target >.gitignore
printf '%s\n' '[workspace]' 'members = ["crates/*"]' 'resolver = "3"' >Cargo.toml
cd crates/shop
cat >Cargo.toml <<'END'
[package]
name = "shop"
version = "1.0.0"
edition = "2024"

[dependencies]
itoa = "=1.0.15"
END
cat >src/main.rs <<'END'
const ANSWER: u8 = 0;

fn main() {
    // Only the user's own config sets this.
    print!("{} {}", env!("PREFIX"), itoa::Buffer::new().format(ANSWER));
}
END
cat >tests/answer.rs <<'END'
#[test]
fn answer() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    println!("{output}");
    assert!(output.ends_with(" 42"));
}
END
mkdir -p ~/.cargo
echo 'env.PREFIX = "answer is"' >~/.cargo/config.toml
