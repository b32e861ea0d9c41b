"""What is written of events and of answers: tables, reports, pictures and videos."""
