//! Checks at the start that the cluster knows Leeboard's kinds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;

use crate::error::Error;
use crate::leader_client::LeaderClient;
use crate::settings::Controllers;

/// One missing CRD stops only its own controller, whose watch says so. With all missing, there is nothing to do.
pub async fn require_some(api: &LeaderClient, controllers: Controllers) -> Result<(), Error> {
    let plurals =
        [(controllers.pods, "podscalers"), (controllers.fleets, "fleetscalers"), (controllers.nodes, "nodescalers")];
    let wanted: Vec<&str> = plurals.into_iter().filter_map(|(runs, plural)| runs.then_some(plural)).collect();
    let served = api.find::<APIResourceList>("/apis/leeboard.dev/v1alpha1").await;
    let served = served.map_err(Error::during("reach the API server"))?.unwrap_or_default().resources;
    if served.iter().any(|resource| wanted.contains(&resource.name.as_str())) {
        return Ok(());
    }
    Err(Error::NoCrd(wanted.join(" or ")))
}
