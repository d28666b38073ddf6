"""The SQL. Each function runs inside one transaction and never touches the network."""
