//! `docker compose up` until every container is healthy, and `down`, with the image built.

use std::time::Instant;

use shogun_tests::Compose;

use crate::figure::Figure;

const SAMPLES: usize = 5;

pub(crate) async fn measure() -> Vec<Figure> {
    let (mut ups, mut downs) = (Vec::new(), Vec::new());
    for _ in 0..SAMPLES {
        let compose = Compose::new(&[]);
        let start = Instant::now();
        let gateway = compose.up(&[]).await;
        ups.push(start.elapsed());

        gateway.done(&gateway.order("east\nwest").await).await;
        let start = Instant::now();
        compose.run(&["down"]).await;
        downs.push(start.elapsed());
    }
    vec![
        Figure::median("up, until healthy", ups).under(10_000.0),
        Figure::median("down", downs).under(5_000.0),
    ]
}
