"""A Django site whose prices lose their cents, in a column that only a migration can fix."""

from textwrap import dedent

MODELS = """
from django.db import models

class Product(models.Model):
    price = models.DecimalField(max_digits=8, decimal_places=0)
"""
TESTS = """
from decimal import Decimal
from django.test import TestCase
from shop.models import Product

class Prices(TestCase):
    def stored(self, price):
        return Product.objects.get(pk=Product.objects.create(price=price).pk).price

    def test_whole(self):
        self.assertEqual(self.stored(3), 3)
"""
TEST_CENTS = """
    def test_cents(self):
        self.assertEqual(self.stored(Decimal("2.49")), Decimal("2.49"))
"""


def migration(dependencies, operation):
    return f"""
        from django.db import migrations, models

        class Migration(migrations.Migration):
            dependencies = {dependencies}
            operations = [migrations.{operation}]
    """


def settings(**database):
    return dedent(f"""
        SECRET_KEY = "sample"
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {{"default": {database}}}
    """)


_PRICE = "models.DecimalField(max_digits=8, decimal_places={})".format
SHOP = {
    "requirements.txt": "Django>=5.2,<5.3\n",
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line

        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
            execute_from_command_line(sys.argv)
    """,
    "settings.py": settings(ENGINE="django.db.backends.sqlite3", NAME="shop.db"),
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "shop/tests.py": TESTS,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": migration(
        [],
        "CreateModel('Product', "
        f"[('id', models.AutoField(primary_key=True)), ('price', {_PRICE(0)})])",
    ),
}
WITHOUT_MIGRATION = {
    "shop/models.py": MODELS.replace("decimal_places=0", "decimal_places=2"),
    "shop/tests.py": TESTS + TEST_CENTS,
}
FIX = WITHOUT_MIGRATION | {
    "shop/migrations/0002_cents.py": migration(
        [("shop", "0001_initial")], f"AlterField('product', 'price', {_PRICE(2)})"
    )
}

ON_POSTGRESQL = SHOP | {
    "requirements.txt": SHOP["requirements.txt"] + "psycopg[binary]\n",
    "settings.py": settings(ENGINE="django.db.backends.postgresql", NAME="shop"),
    # With --keepdb, data that outlived a tree would leave the next with the wrong column.
    ".github/reprobot.yml": """
        system_packages: [postgresql]
        env:
          PGHOST: 127.0.0.1
          PGUSER: postgres
        services:
          - start: |
              initdb --username=postgres --no-sync "$SERVICE_DATA"
              postgres -F -k "" -D "$SERVICE_DATA"
            ready: pg_isready
          - start: createdb shop
        test:
          command: python manage.py test --keepdb
    """,
}
