//! Splits a total into whole shares by Webster's method.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

/// What one share may get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShareClaim {
    pub weight: u64,
    pub floor: u32,
    /// A ceiling under the floor counts as the floor.
    pub ceiling: u32,
    /// Settles equal priorities; see [`tie`].
    pub tie: u64,
}

/// A hash of two names that never changes, so that ties fall differently for each object but always the same way.
pub fn tie(object: &str, share: &str) -> u64 {
    let bytes = object.bytes().chain([0]).chain(share.bytes());
    let fnv =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    // FNV alone orders names that differ in their last byte the same way for most objects.
    let mixed = (fnv ^ (fnv >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// A sum of counts that stops at `u32::MAX`.
pub fn sum(counts: impl IntoIterator<Item = u32>) -> u32 {
    counts.into_iter().fold(0, u32::saturating_add)
}

/// Splits `total` in proportion to the weights, within each floor and ceiling. Raising the total shrinks no share.
///
/// The total wins over floors that add up to more. Ceilings always hold, so the shares can add up to less.
/// A share of weight zero rises above its floor only once all others are at their ceilings.
pub fn apportion(total: u32, claims: &[ShareClaim]) -> Vec<u32> {
    // The steps below give the same. This spares every round of a PodScaler without zones their allocations.
    if let [only] = claims {
        return vec![total.min(only.ceiling.max(only.floor))];
    }
    if sum(claims.iter().map(|claim| claim.floor)) > total {
        let under_floors: Vec<ShareClaim> =
            claims.iter().map(|claim| ShareClaim { floor: 0, ceiling: claim.floor, ..*claim }).collect();
        return apportion(total, &under_floors);
    }
    let mut shares: Vec<u32> = claims.iter().map(|claim| claim.floor).collect();
    raise(&mut shares, total, claims);
    if sum(shares.iter().copied()) < total {
        let equal: Vec<ShareClaim> = claims.iter().map(|claim| ShareClaim { weight: 1, ..*claim }).collect();
        raise(&mut shares, total, &equal);
    }
    shares
}

/// The share that the next seat goes to, if any of positive weight has room.
pub fn next_seat(shares: &[u32], claims: &[ShareClaim]) -> Option<usize> {
    let priorities = (0..claims.len()).filter_map(|index| SeatPriority::of(index, shares, claims));
    priorities.max().map(|winner| winner.index)
}

/// How strongly one share claims its next seat: its weight, divided by its seats and a half.
#[derive(PartialEq, Eq)]
struct SeatPriority {
    weight: u64,
    seats: u32,
    tie: u64,
    index: usize,
}

impl SeatPriority {
    /// `None` if the share has no weight or no room.
    fn of(index: usize, shares: &[u32], claims: &[ShareClaim]) -> Option<Self> {
        let (seats, ShareClaim { weight, ceiling, tie, .. }) = (shares[index], claims[index]);
        (weight > 0 && seats < ceiling).then_some(Self { weight, seats, tie, index })
    }
}

impl Ord for SeatPriority {
    fn cmp(&self, other: &Self) -> Ordering {
        let cross = |own: &Self, other: &Self| u128::from(own.weight) * (2 * u128::from(other.seats) + 1);
        (cross(self, other), self.tie, self.index).cmp(&(cross(other, self), other.tie, other.index))
    }
}

impl PartialOrd for SeatPriority {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn raise(shares: &mut [u32], total: u32, claims: &[ShareClaim]) {
    if total - sum(shares.iter().copied()) > 256 {
        leap(shares, total, claims);
    }
    let mut queue: BinaryHeap<SeatPriority> =
        (0..claims.len()).filter_map(|index| SeatPriority::of(index, shares, claims)).collect();
    for _ in sum(shares.iter().copied())..total {
        let Some(winner) = queue.pop() else { return };
        shares[winner.index] += 1;
        queue.extend(SeatPriority::of(winner.index, shares, claims));
    }
}

/// Hands out all but the last few seats at once, by bisecting on the priority at which they run out.
fn leap(shares: &mut [u32], total: u32, claims: &[ShareClaim]) {
    let heaviest = u128::from(claims.iter().map(|claim| claim.weight).max().unwrap_or(0).max(1));
    let at = |level: u128, share: u32, claim: &ShareClaim| -> u32 {
        let seats = (level.saturating_mul(claim.weight.into()) / heaviest).div_ceil(2);
        (seats.min(claim.ceiling.into()) as u32).max(share)
    };
    let (mut low, mut high) = (0, heaviest << 34);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        let seats: u64 = shares.iter().zip(claims).map(|(share, claim)| u64::from(at(middle, *share, claim))).sum();
        if seats <= total.into() { low = middle } else { high = middle }
    }
    for (share, claim) in shares.iter_mut().zip(claims) {
        *share = at(low, *share, claim);
    }
}
