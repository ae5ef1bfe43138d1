//! Whatever is spoilt, anywhere in a tree: no panic, nothing made up, and no other machine.

use rackwright::{identity::Comparison, lifecycle::Query};
use serde_json::{Value, json};

use super::{Rig, client, sample::*};

const ROUNDS: u64 = 300;

/// Replaces one value, at any depth.
fn spoil(value: &mut Value, random: &mut fastrand::Rng) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && random.u8(..8) > 0 {
        return spoil(children.swap_remove(random.usize(..children.len())), random);
    }
    let junk = [Value::Null, json!(true), json!(-1), json!(""), json!([]), json!([null]), json!({}), link("Gone")];
    *value = junk[random.usize(..junk.len())].clone();
}

#[tokio::test]
async fn a_spoilt_tree_is_the_same_machine_or_an_error() {
    let mut sound = Sample::new();
    sound.add("Systems", "Board", json!({ "UUID": UUID.replace("0001", "0002"), "SerialNumber": "B1" }));
    let held = Rig::new(sound.tree()).register().await;
    let uris: Vec<String> = sound.0.keys().cloned().collect();
    let (mut registered, mut diminished) = (0, 0);
    for seed in 0..ROUNDS {
        let (mut tree, mut random) = (sound.clone(), fastrand::Rng::with_seed(seed));
        for _ in 0..random.u8(1..5) {
            let uri = &uris[random.usize(..uris.len())];
            match tree.0.get_mut(uri).filter(|_| random.u8(..5) > 0) {
                Some(body) => spoil(body, &mut random),
                None => drop(tree.0.remove(uri)),
            }
        }
        let Rig { replay, bmc } = Rig::new(tree.tree());
        // Named, for a BMC that lists the board alone says that the board is its server.
        let pathless = tree.0.get(&uri("Systems")).is_some_and(|list| list["Members"][0] == link(SYSTEM));
        let bmc = if pathless { bmc } else { client::connect(&(replay.address() + &uri(SYSTEM))) };
        let Ok(reading) = bmc.read(&Query::Locate).await else { continue };
        registered += 1;
        assert_eq!(reading.system, uri(SYSTEM), "seed {seed}");
        assert_ne!(held.compare(&reading.fingerprint), Comparison::Different, "seed {seed}");
        assert!(reading.fingerprint.macs.is_subset(&held.macs), "seed {seed}");

        let Ok(inventory) = bmc.inventory(&reading.system).await else { continue };
        let found = inventory.hardware;
        let within = found.cpu.count <= 32 && found.nics.len() <= 3 && found.storage.len() <= 2;
        assert!(within && [0, 65_536].contains(&found.ram_mebibytes), "seed {seed}: {found:?}");
        diminished += u64::from(super::outline(&found) != OUTLINE);
    }
    assert!(
        registered > ROUNDS * 2 / 3 && diminished > ROUNDS / 10,
        "{registered} registered, {diminished} diminished"
    );
}
