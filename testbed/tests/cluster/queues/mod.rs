//! Queue sources against real servers, and the Backlog target.

mod backlog;
mod checks;
mod kafka;
mod nats;
mod postgresql;
mod rabbitmq;
mod readings;
mod redis;
mod sqs;
mod story;
