//! The registry, its layouts and the host grantor.

use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wgemm_scratch::{BookError, Damage, GrantError, Grantor, POISON, Registry};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Outer {
    Twiddles,
    Rows,
    Columns,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Inner {
    Ping,
    Pong,
}

fn two_levels() -> Registry<Outer> {
    let mut pass = Registry::new();
    pass.book(Inner::Ping, 100, 4).unwrap();
    pass.book(Inner::Pong, 60, 16).unwrap();
    let mut registry = Registry::new();
    registry.book(Outer::Twiddles, 40, 8).unwrap();
    registry.during(0..1).nest(Outer::Rows, &pass).unwrap();
    registry.during(1..2).nest(Outer::Columns, &pass).unwrap();
    registry
}

fn aligned(memory: &mut Vec<u8>, size: u64) -> &mut [u8] {
    memory.resize(size as usize + 256, 0);
    let start = memory.as_ptr().align_offset(256);
    &mut memory[start..start + size as usize]
}

#[test]
fn prints_as_a_tree() {
    insta::assert_snapshot!(two_levels().layout(), @r"
    216 bytes, aligned to 16
    ├─ Twiddles: 40 bytes at 176
    ├─ Rows: 172 bytes at 0, steps 0..=0
    │  ├─ Ping: 100 bytes at 0
    │  └─ Pong: 60 bytes at 112
    └─ Columns: 172 bytes at 0, steps 1..=1
       ├─ Ping: 100 bytes at 0
       └─ Pong: 60 bytes at 112
    ");
}

#[test]
fn zero_bytes_book_and_grant_nothing() {
    let mut registry = Registry::new();
    registry.book(Outer::Twiddles, 0, 64).unwrap();
    registry.nest(Outer::Rows, &Registry::<Inner>::new()).unwrap();
    let layout = registry.protected_layout(64);
    assert_eq!(layout.size(), 0);
    let mut grantor = layout.grant(&mut [][..]).unwrap();
    assert_eq!(grantor.piece(&Outer::Twiddles), None);
    assert_eq!(grantor.nested(&Outer::Rows).unwrap().piece(&Inner::Ping), None);
}

#[test]
fn bad_bookings_are_refused_and_lose_nothing() {
    let mut registry = Registry::new();
    registry.book(1, 8, 8).unwrap();
    assert!(matches!(registry.book(1, 8, 8), Err(BookError::RepeatedKey { .. })));
    assert!(matches!(registry.book(2, 8, 0), Err(BookError::Alignment { align: 0, .. })));
    assert!(matches!(registry.book(2, 8, 24), Err(BookError::Alignment { align: 24, .. })));
    assert!(matches!(registry.book(2, u64::MAX, 1), Err(BookError::Overflow { .. })));
    assert!(matches!(registry.book(2, 1, 1 << 63), Err(BookError::Overflow { .. })));
    assert!(matches!(registry.during(0..0).book(2, 8, 8), Err(BookError::NeverLive { .. })));
    assert_eq!(registry.layout().size(), 8);

    registry.book(2, 1 << 61, 1).unwrap();
    let child = registry.clone();
    assert!(matches!(registry.nest(3, &child), Err(BookError::Overflow { .. })));
}

#[test]
fn unfit_storage_says_what_was_needed() {
    let layout = two_levels().layout();
    let mut memory = Vec::new();
    let memory = aligned(&mut memory, 300);
    let short = layout.grant(&mut memory[..215]).unwrap_err();
    assert_eq!(short, GrantError::Short { needed: 216, available: 215 });
    let misaligned = layout.grant(&mut memory[4..]).unwrap_err();
    assert_eq!(misaligned, GrantError::Misaligned { needed: 16, excess: 4 });
}

#[test]
fn only_disjoint_pieces_are_mutable_together() {
    let layout = two_levels().layout();
    let mut memory = Vec::new();
    let memory = aligned(&mut memory, layout.size());
    let mut grantor = layout.grant(&mut *memory).unwrap();
    assert!(matches!(
        grantor.pieces([&Outer::Rows, &Outer::Columns]),
        Err(GrantError::Shared { .. })
    ));
    assert!(matches!(grantor.pieces([&Outer::Rows, &Outer::Rows]), Err(GrantError::Shared { .. })));
    assert!(matches!(grantor.nested::<u8>(&Outer::Rows), Err(GrantError::NotNested { .. })));

    let [twiddles, rows] = grantor.pieces([&Outer::Twiddles, &Outer::Rows]).unwrap();
    twiddles.unwrap().fill(1);
    rows.unwrap().fill(2);
    assert_eq!(memory, [[2; 172].as_slice(), &[0; 4], &[1; 40]].concat());
}

#[test]
fn damage_is_named_by_path_and_offset() {
    let layout = two_levels().protected_layout(32);
    let mut memory = Vec::new();
    let memory = aligned(&mut memory, layout.size());
    let base = memory.as_ptr().addr();
    layout.fill(memory);
    assert_eq!(layout.check(memory), Ok(()));
    assert!(matches!(layout.check(&memory[1..]), Err(Damage::Short { .. })));

    let mut grantor = layout.grant(&mut *memory).unwrap();
    let mut columns = grantor.nested(&Outer::Columns).unwrap();
    let pong = columns.piece(&Inner::Pong).unwrap();
    assert_eq!(pong[..4], POISON.to_le_bytes());
    let start = pong.as_ptr().addr() - base;

    for offset in [60, -4] {
        layout.fill(memory);
        memory[start.checked_add_signed(offset).unwrap()..][..4]
            .copy_from_slice(&POISON.to_le_bytes());
        let damage =
            Damage::Overrun { path: "Columns/Pong".into(), size: 60, offset: offset as i64 };
        assert_eq!(layout.check(memory), Err(damage));
    }
}

#[derive(Clone, Debug)]
enum Node {
    Piece { size: u64, align: u64 },
    Child(Vec<(Range<u32>, Node)>),
}

fn trees() -> impl Strategy<Value = Vec<(Range<u32>, Node)>> {
    let level = |node: BoxedStrategy<Node>| {
        let steps = (0..5u32, 1..4u32).prop_map(|(first, count)| first..first + count);
        prop::collection::vec((steps, node), 0..6)
    };
    let piece = (0..300u64, 0..8u32).prop_map(|(size, log)| Node::Piece { size, align: 1 << log });
    level(piece.prop_recursive(3, 40, 5, move |node| level(node).prop_map(Node::Child)).boxed())
}

fn book(nodes: &[(Range<u32>, Node)]) -> Registry<usize> {
    let mut registry = Registry::new();
    for (key, (steps, node)) in nodes.iter().enumerate() {
        let mut registrar = registry.during(steps.clone());
        match node {
            Node::Piece { size, align } => registrar.book(key, *size, *align).unwrap(),
            Node::Child(nodes) => registrar.nest(key, &book(nodes)).unwrap(),
        }
    }
    registry
}

/// Checks one level, and returns the addresses of every leaf under it.
fn audit(
    nodes: &[(Range<u32>, Node)],
    mut grantor: Grantor<'_, usize, &mut [u8]>,
) -> Vec<Range<usize>> {
    let mut leaves: Vec<(&Range<u32>, Range<usize>)> = Vec::new();
    let red_zone = grantor.red_zone() as usize;
    for (key, (steps, node)) in nodes.iter().enumerate() {
        let own = match node {
            Node::Child(nodes) => audit(nodes, grantor.nested(&key).unwrap()),
            Node::Piece { size, align } => Vec::from_iter(grantor.piece(&key).map(|bytes| {
                assert_eq!((bytes.len() as u64, bytes.as_ptr().addr() as u64 % align), (*size, 0));
                bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
            })),
        };
        for (other_steps, other) in &leaves {
            let together = other_steps.start < steps.end && steps.start < other_steps.end;
            for leaf in own.iter().filter(|_| together || red_zone > 0) {
                assert!(
                    leaf.end + 2 * red_zone <= other.start
                        || other.end + 2 * red_zone <= leaf.start
                );
            }
        }
        leaves.extend(own.into_iter().map(|leaf| (steps, leaf)));
    }
    leaves.into_iter().map(|(_, leaf)| leaf).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn live_pieces_are_apart_aligned_and_inside(nodes in trees()) {
        let registry = book(&nodes);
        for layout in [registry.layout(), registry.protected_layout(8)] {
            let mut memory = Vec::new();
            let memory = aligned(&mut memory, layout.size());
            let base = memory.as_ptr().addr();
            layout.fill(memory);
            for leaf in audit(&nodes, layout.grant(&mut *memory).unwrap()) {
                memory[leaf.start - base..leaf.end - base].fill(0);
            }
            prop_assert_eq!(layout.check(memory), Ok(()));
        }
    }
}
