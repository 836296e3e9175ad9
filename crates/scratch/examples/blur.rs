//! Sharpens a signal with two blurs. Each blur has scratch of its own, nested in the parent's, and
//! the two share bytes because they run one after the other.

use std::error::Error;

use wgemm_scratch::{Grantor, Registry};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Blur {
    Padded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Sharpen {
    Blur { radius: usize },
}

fn blur(signal: &[u8], radius: usize, mut scratch: Grantor<'_, Blur, &mut [u8]>) -> Vec<i32> {
    let padded = scratch.piece(&Blur::Padded).expect("it was booked");
    for (i, sample) in padded.iter_mut().enumerate() {
        *sample = signal[i.saturating_sub(radius).min(signal.len() - 1)];
    }
    let mean =
        |window: &[u8]| window.iter().map(|&x| i32::from(x)).sum::<i32>() / window.len() as i32;
    padded.windows(2 * radius + 1).map(mean).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let signal: [u8; 8] = [10, 10, 10, 10, 90, 90, 90, 90];

    let mut registry = Registry::new();
    for (step, radius) in [(0, 1), (1, 3)] {
        let mut child = Registry::new();
        child.book(Blur::Padded, (signal.len() + 2 * radius) as u64, 1)?;
        registry.during(step..=step).nest(Sharpen::Blur { radius }, &child)?;
    }

    for layout in [registry.layout(), registry.protected_layout(16)] {
        let mut memory = vec![0; layout.size() as usize];
        layout.fill(&mut memory);
        let mut grantor = layout.grant(&mut memory[..])?;
        let near = blur(&signal, 1, grantor.nested(&Sharpen::Blur { radius: 1 })?);
        let far = blur(&signal, 3, grantor.nested(&Sharpen::Blur { radius: 3 })?);
        layout.check(&memory)?;

        let sharp: Vec<i32> = near.iter().zip(far).map(|(near, far)| 2 * near - far).collect();
        println!("{layout}\n{sharp:?}\n");
    }
    Ok(())
}
