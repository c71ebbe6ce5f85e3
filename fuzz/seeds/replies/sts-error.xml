<ErrorResponse><Error><Code>AccessDenied</Code><Message>bad key hunter2 &amp; more</Message></Error></ErrorResponse>
