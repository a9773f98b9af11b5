"""What a report is made of: tables, figures and sentences. They know no analysis."""
