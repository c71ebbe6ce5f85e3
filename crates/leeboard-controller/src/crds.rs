//! Checks at the start that the cluster knows Leeboard's kinds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;

use crate::error::Error;
use crate::kube_api::{Kind, LeaderClient, ObjectPath};
use crate::settings::Controllers;

/// One missing CRD stops only its own controller, whose watch says so. With all missing, there is nothing to do.
pub async fn require_some(api: &LeaderClient, controllers: Controllers) -> Result<(), Error> {
    let kinds = [
        (controllers.pods, Kind::POD_SCALER),
        (controllers.fleets, Kind::FLEET_SCALER),
        (controllers.nodes, Kind::NODE_SCALER),
    ];
    let wanted: Vec<&str> = kinds.into_iter().filter_map(|(runs, kind)| runs.then_some(kind.plural)).collect();

    let served = api.find::<APIResourceList>(&ObjectPath::api_resources(Kind::OWN_API_VERSION)).await;
    let served = served.map_err(Error::during("reach the API server"))?.unwrap_or_default().resources;
    if served.iter().any(|resource| wanted.contains(&resource.name.as_str())) {
        return Ok(());
    }
    Err(Error::NoCrd(wanted.join(" or ")))
}
