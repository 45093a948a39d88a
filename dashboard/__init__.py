"""The Streamlit dashboard. It shows what the engine works out."""
