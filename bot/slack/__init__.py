"""Everything that speaks Slack. Listeners only translate; the outlet and the views only draw."""
