//! Decides whether a fleet may write an autoscaler that it finds in a member.

/// What the hub's annotations on an autoscaler say.
#[derive(Clone, Copy, Debug)]
pub struct FleetOwnerMark<'a> {
    pub fleet: &'a str,
    pub member: &'a str,
    /// The hub made it from a template.
    pub was_created: bool,
}

/// The place in a fleet that an autoscaler is wanted for.
pub struct MemberIdentity<'a> {
    pub fleet: &'a str,
    pub member: &'a str,
    /// The names of all the fleet's members.
    pub peers: &'a [String],
    pub has_template: bool,
}

/// Whose an autoscaler is, when it is not this member's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherOwner<'a> {
    Fleet(&'a str),
    /// The same cluster is listed twice.
    Member(&'a str),
    /// The fleet has a template, which would overwrite a spec that it did not make.
    Creator,
}

impl MemberIdentity<'_> {
    pub fn other_owner<'c>(&self, claim: Option<FleetOwnerMark<'c>>) -> Option<OtherOwner<'c>> {
        if let Some(FleetOwnerMark { fleet, member, .. }) = claim {
            if fleet != self.fleet {
                return Some(OtherOwner::Fleet(fleet));
            }
            // The claim of a member that has left the spec is that of this one before it was renamed.
            if member != self.member && self.peers.iter().any(|peer| peer == member) {
                return Some(OtherOwner::Member(member));
            }
        }
        let was_created = claim.is_some_and(|claim| claim.was_created);
        (self.has_template && !was_created).then_some(OtherOwner::Creator)
    }
}
